#include "host_dsp/math/energy.h"

#include <volk/volk.h>

#include "backend/ring.h"

VECTORISED double energy_of(const cf32 *samples, size_t count) {
    const float *values = (const float *)samples;
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (size_t i = 0; i < 2 * count; i++)
        sum += (double)values[i] * values[i];
    return sum;
}

VECTORISED double squared_powers_of(const cf32 *samples, size_t count) {
    const float *values = (const float *)samples;
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (size_t k = 0; k < count; k++) {
        const double power = values[2 * k] * values[2 * k] + values[2 * k + 1] * values[2 * k + 1];
        sum += power * power;
    }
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

double improper_share(const cf32 *samples, size_t count) {
    double complex sum = 0;
    for (size_t k = 0; k < count; k++)
        sum += samples[k] * samples[k];
    return fmin(cabs(sum), 1);
}
