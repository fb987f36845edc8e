/* A live reference's map on the CPU, as seam/cross.h defines it. Both back ends there use it. */
#ifndef HOST_DSP_COMMON_HOST_CROSS_H
#define HOST_DSP_COMMON_HOST_CROSS_H

#include "seam/cross.h"

extern const cross_table host_cross;

#endif
