/* The carrier frequency of an on-off word. */
#ifndef PLUGIN_SYMBOLS_CARRIER_H
#define PLUGIN_SYMBOLS_CARRIER_H

#include "host_dsp/math/vector.h"

/* From the phase that a sample gains on the one before, so each pulse may have a phase of its own.
 * Both functions read count + 1 samples, and give cycles a sample. */
double carrier_within_pulses(const cf32 *samples, size_t count);

/* The periodogram's peak within `reach` of 0, which is far more exact if the pulses share a phase.
 * If they do not, it is the estimate above. */
double carrier_of_word(const cf32 *samples, size_t count, double reach);

#endif
