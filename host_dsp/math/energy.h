/* Sums over samples: their energy, and their correlation. */
#ifndef HOST_DSP_MATH_ENERGY_H
#define HOST_DSP_MATH_ENERGY_H

#include "host_dsp/math/vector.h"

double energy_of(const cf32 *samples, size_t count);

/* The sum of |samples[k]|^4. Each one's power must fit a float. */
double squared_powers_of(const cf32 *samples, size_t count);

/* The sum of samples[k] * conj(waveform[k]). */
double complex correlation_of(const cf32 *samples, const cf32 *waveform, size_t count);

/* The same for each `part` of the samples in turn. The last may be shorter. */
void correlations_of_parts(const cf32 *samples, const cf32 *waveform, size_t count, size_t part,
                           double complex *out);

/* The first place that has the highest power; or 0. */
size_t highest_power_at(const cf32 *values, size_t count);

/* |sum of samples[k]^2|, for samples of unit energy: 1 if they lie along one axis of the complex
 * plane, and near 0 if they are circular. */
double improper_share(const cf32 *samples, size_t count);

/* Clamps to 0 ... 1: rounding can exceed 1, and samples that overflow float32 give NaN. */
static inline float score_in_range(float score) {
    const float positive = score > 0 ? score : 0;
    return positive < 1 ? positive : 1;
}

#endif
