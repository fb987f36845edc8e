/* Sums over samples: energy, correlation, and the energy of a sliding window. */
#ifndef HOST_DSP_MATH_ENERGY_H
#define HOST_DSP_MATH_ENERGY_H

#include "host_dsp/math/vector.h"

/* Doubles of scratch that energy_weights() needs beyond one for each sample. */
enum { ENERGY_SCRATCH_EXTRA = 8 };

double energy_of(const cf32 *samples, size_t count);

/* The sum of samples[k] * conj(waveform[k]). */
double complex correlation_of(const cf32 *samples, const cf32 *waveform, size_t count);

/* Rounding can pass 1, and samples that overflow float32 give NaN. */
static inline float score_in_range(float score) {
    const float positive = score > 0 ? score : 0;
    return positive < 1 ? positive : 1;
}

/* weights[n] = scale / (energy of the `length` samples from n), or 0 where they are silent, for
 * each of the first `lags` lags. */
void energy_weights(const cf32 *samples, size_t count, size_t length, size_t lags, float scale,
                    double *scratch, float *weights);

#endif
