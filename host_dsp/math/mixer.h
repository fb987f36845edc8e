/* A frequency shift whose phase stays exact over millions of samples. liquid-dsp's and VOLK's
 * oscillators are too coarse for scores that must hold to 1e-4. */
#ifndef HOST_DSP_MATH_MIXER_H
#define HOST_DSP_MATH_MIXER_H

#include <string.h>

#include "host_dsp/math/vector.h"

/* out[k] = gain * in[k] * exp(j 2 pi frequency k), with the frequency in cycles per sample. */
void mix_scaled(const cf32 *restrict in, size_t count, double frequency, double complex gain,
                cf32 *restrict out);

static inline void mix(const cf32 *restrict in, size_t count, double frequency,
                       cf32 *restrict out) {
    if (frequency == 0)
        memcpy(out, in, count * sizeof *out);
    else
        mix_scaled(in, count, frequency, 1, out);
}

/* Adds the phase pi * drift * (k - middle)^2 to sample k. */
void drift_apply(cf32 *samples, size_t count, double middle, double drift);

/* Returns `out`. */
static inline cf32 *vector_copy(const cf32 *in, size_t count, cf32 *out) {
    return memcpy(out, in, count * sizeof *out);
}

static inline void vector_clear(cf32 *values, size_t count) {
    memset(values, 0, count * sizeof *values);
}

void vector_scale(cf32 *values, size_t count, cf32 factor);

/* sums[k] += values[k] * factor */
void vector_add_scaled(cf32 *restrict sums, const cf32 *values, size_t count, cf32 factor);

#endif
