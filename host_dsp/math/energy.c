#include "host_dsp/math/energy.h"

#include <float.h>
#include <string.h>
#include <volk/volk.h>

#include "seam/job.h"

typedef double double4 __attribute__((vector_size(4 * sizeof(double))));
typedef int64_t places4 __attribute__((vector_size(4 * sizeof(int64_t))));

VECTORISED double energy_of(const cf32 *samples, size_t count) {
    const float *values = (const float *)samples;
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (size_t i = 0; i < 2 * count; i++)
        sum += (double)values[i] * values[i];
    return sum;
}

/* VOLK adds in floats, so it is given pieces short enough to keep six digits. */
double complex correlation_of(const cf32 *samples, const cf32 *waveform, size_t count) {
    const size_t piece = 1024;
    double complex sum = 0;
    for (size_t k = 0; k < count; k += piece) {
        cf32 part = 0;
        volk_32fc_x2_conjugate_dot_prod_32fc(&part, samples + k, waveform + k,
                                             (unsigned)min_u64(piece, count - k));
        sum += part;
    }
    return sum;
}

/* Turns values into their running sums, four at a time, so that only one addition in four waits
 * for the one before. */
VECTORISED static void accumulate(double *values, size_t count) {
    const double4 zero = {0};
    double4 carry = zero;
    for (size_t i = 0; i < count; i += 4) {
        double4 sums;
        memcpy(&sums, values + i, sizeof sums);
        sums += SHUFFLE(places4, sums, zero, 4, 0, 6, 2);
        sums += SHUFFLE(places4, sums, zero, 4, 5, 1, 1);
        const double4 running = sums + carry;
        carry += SHUFFLE(places4, sums, sums, 3, 3, 3, 3);
        memcpy(values + i, &running, sizeof running);
    }
}

/* A window is the difference of two running sums. They are doubles, so that a quiet window after
 * a loud one keeps its digits. */
VECTORISED void energy_weights(const cf32 *samples, size_t count, size_t length, size_t lags,
                               float scale, double *scratch, float *weights) {
    double *before = scratch + 3; /* before[n] is the energy before sample n */
    before[0] = 0;
    for (size_t i = 0; i < count; i++)
        before[i + 1] = power_of(samples[i]);
    memset(before + 1 + count, 0, 3 * sizeof *before);
    accumulate(before + 1, count);
    const float silent = (float)(before[count] * SILENT_ENERGY_RATIO) + FLT_MIN;
    for (size_t n = 0; n < lags; n++) {
        const float window = (float)(before[n + length] - before[n]);
        weights[n] = (window > silent ? scale : 0) / (window > silent ? window : 1);
    }
}
