/* Real samples hold only the real part of a reference at its carrier frequency. That has an
 * envelope with nulls, and half of its energy may lie in its mirror image. */
#ifndef PLUGIN_BANK_REAL_INPUT_H
#define PLUGIN_BANK_REAL_INPUT_H

#include <math.h>

#include "backend/job.h"
#include "host_dsp/math/vector.h"

/* The frequencies about which a bank is searched for in a real input, in cycles a sample from 0 or
 * from half its rate. A complex input has none. */
typedef struct {
    const double *centres;
    size_t count;
} real_channels;

/* Whether the channel about that centre holds mirror images. */
static inline bool real_centre_is_mirrored(double centre) {
    return fabs(centre) < 0.5;
}

/* A reference is tried at so many phases, spread evenly over the grid and the channels. */
enum { REAL_TRIALS = 8 };

/* Writes a reference at one trial's phase and frequency, before its real part is taken. Returns
 * false if no channel holds a mirror image. */
bool real_trial(const bank_plan *plan, real_channels real, uint32_t reference, uint32_t trial,
                cf32 *samples);

/* The least that a clean copy scores at its best phase, from 1/2 to 1. `scratch` holds a
 * reference. */
double real_copy_score(const bank_plan *plan, real_channels real, cf32 *scratch);

#endif
