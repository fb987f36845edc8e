#include "host_dsp/math/mixer.h"

#include <math.h>

enum { BLOCK = 32 };

/* The phasor is a double that steps once a block, times a table of floats within the block. */
VECTORISED void mix(const cf32 *restrict in, size_t count, double frequency, cf32 *restrict out) {
    const double complex step = cexp(2 * M_PI * I * frequency);
    double complex block_step = 1;
    cf32 within[BLOCK];
    for (size_t k = 0; k < BLOCK; k++) {
        within[k] = (cf32)block_step;
        block_step *= step;
    }
    double complex phasor = 1;
    for (size_t first = 0; first < count; first += BLOCK) {
        const cf32 start = (cf32)phasor;
        const size_t part = count - first < BLOCK ? count - first : BLOCK;
        for (size_t k = 0; k < part; k++)
            out[first + k] = in[first + k] * (start * within[k]);
        phasor *= block_step;
    }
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
