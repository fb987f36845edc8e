#include "host_dsp/math/energy.h"

#include <math.h>
#include <volk/volk.h>

#include "backend/ring.h"

/* From so many samples, it pays to keep four sums going, as each addition waits for the one before.
 */
enum { MANY = 256 };

VECTORISED double energy_of(const cf32 *samples, size_t count) {
    const size_t quarter = count < MANY ? 0 : count / 32 * 16;
    const float *a = (const float *)samples, *b = a + quarter, *c = b + quarter, *d = c + quarter;
    double sum = 0;
    if (quarter > 0) {
        double second = 0, third = 0, fourth = 0;
#pragma omp simd reduction(+ : sum, second, third, fourth)
        for (size_t i = 0; i < quarter; i++) {
            sum += (double)a[i] * a[i];
            second += (double)b[i] * b[i];
            third += (double)c[i] * c[i];
            fourth += (double)d[i] * d[i];
        }
        sum += second + third + fourth;
    }
#pragma omp simd reduction(+ : sum)
    for (size_t i = 4 * quarter; i < 2 * count; i++)
        sum += (double)a[i] * a[i];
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

/* The sum of a[k] b[k], or of a[k] conj(b[k]) if `sign` is -1. It adds in floats, in pieces that
 * are short enough to keep six digits. */
VECTORISED static double complex sum_of_products(const cf32 *a, const cf32 *b, size_t count,
                                                 double sign) {
    enum { PIECE = 1024 };
    const float *x = (const float *)a, *y = (const float *)b;
    double complex sum = 0;
    for (size_t first = 0; first < count; first += PIECE) {
        const size_t end = min_u64(first + PIECE, count);
        float rr = 0, ii = 0, ir = 0, ri = 0;
#pragma omp simd reduction(+ : rr, ii, ir, ri)
        for (size_t k = first; k < end; k++) {
            rr += x[2 * k] * y[2 * k];
            ii += x[2 * k + 1] * y[2 * k + 1];
            ir += x[2 * k + 1] * y[2 * k];
            ri += x[2 * k] * y[2 * k + 1];
        }
        sum += CMPLX(rr - sign * ii, ir + sign * ri);
    }
    return sum;
}

double complex correlation_of(const cf32 *samples, const cf32 *waveform, size_t count) {
    if (count >= MANY)
        return sum_of_products(samples, waveform, count, -1);
    cf32 sum = 0;
    volk_32fc_x2_conjugate_dot_prod_32fc(&sum, samples, waveform, (unsigned)count);
    return sum;
}

void correlations_of_parts(const cf32 *samples, const cf32 *waveform, size_t count, size_t part,
                           double complex *out) {
    for (size_t k = 0; k < count; k += part)
        *out++ = correlation_of(samples + k, waveform + k, min_u64(part, count - k));
}

/* Few runs hold a new maximum, and the test for one vectorises. */
VECTORISED size_t highest_power_at(const cf32 *values, size_t count) {
    enum { RUN = 64 };
    size_t highest = 0;
    float most = 0;
    for (size_t first = 0; first < count; first += RUN) {
        const size_t end = min_u64(first + RUN, count);
        int is_higher = 0;
        for (size_t k = first; k < end; k++)
            is_higher |= power_of(values[k]) > most;
        for (size_t k = first; is_higher && k < end; k++) {
            if (power_of(values[k]) > most) {
                most = power_of(values[k]);
                highest = k;
            }
        }
    }
    return highest;
}

double improper_share(const cf32 *samples, size_t count) {
    return fmin(cabs(sum_of_products(samples, samples, count, 1)), 1);
}
