#include "host_dsp/math/mixer.h"

#include <math.h>

enum { BLOCK = 32 };

ALWAYS_INLINE void mix_block(const cf32 *restrict in, const cf32 *within, size_t count, cf32 start,
                             cf32 *restrict out) {
    for (size_t k = 0; k < count; k++)
        out[k] = in[k] * (start * within[k]);
}

/* The phasor is a double that steps once a block, times a table of floats within the block. */
VECTORISED void mix_scaled(const cf32 *restrict in, size_t count, double frequency,
                           double complex gain, cf32 *restrict out) {
    double complex step = cexp(2 * M_PI * I * frequency);
    double cosines[BLOCK] = {1}, sines[BLOCK] = {0};
#pragma GCC unroll 5
    for (size_t made = 1; made < BLOCK; made *= 2, step *= step) {
        for (size_t k = 0; k < made; k++) {
            cosines[made + k] = cosines[k] * creal(step) - sines[k] * cimag(step);
            sines[made + k] = sines[k] * creal(step) + cosines[k] * cimag(step);
        }
    }
    cf32 within[BLOCK];
    for (size_t k = 0; k < BLOCK; k++)
        within[k] = CMPLXF(cosines[k], sines[k]);
    for (; count >= BLOCK; count -= BLOCK, in += BLOCK, out += BLOCK, gain *= step)
        mix_block(in, within, BLOCK, (cf32)gain, out);
    mix_block(in, within, count, (cf32)gain, out);
}

void drift_apply(cf32 *samples, size_t count, double middle, double drift) {
    if (drift == 0)
        return;
    double complex turn = cexp(M_PI * I * drift * middle * middle);
    double complex step = cexp(M_PI * I * drift * (1 - 2 * middle));
    const double complex faster = cexp(2 * M_PI * I * drift);
    for (size_t k = 0; k < count; k++, turn *= step, step *= faster)
        samples[k] *= (cf32)turn;
}

VECTORISED void vector_scale(cf32 *values, size_t count, cf32 factor) {
    for (size_t k = 0; k < count; k++)
        values[k] *= factor;
}

VECTORISED void vector_add_scaled(cf32 *restrict sums, const cf32 *values, size_t count,
                                  cf32 factor) {
    for (size_t k = 0; k < count; k++)
        sums[k] += values[k] * factor;
}
