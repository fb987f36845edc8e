/* A live reference's map on the CPU, as backend/cross.h defines it. Both back ends there use it. */
#ifndef HOST_DSP_COMMON_HOST_CROSS_H
#define HOST_DSP_COMMON_HOST_CROSS_H

#include "backend/cross.h"

extern const cross_table host_cross;

#endif
