/* Tells a linear chirp from other references. */
#ifndef PLUGIN_BANK_CHIRP_RATE_H
#define PLUGIN_BANK_CHIRP_RATE_H

#include "host_dsp/math/vector.h"

/* The cycles a sample by which its frequency rises in each sample. It is 0 unless that sweep
 * accounts for all but MISFIT of the spread of its spectrum. */
double chirp_rate_of(const cf32 *samples, size_t length);

#endif
