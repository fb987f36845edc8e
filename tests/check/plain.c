#include "tests/check/plain.h"

#include <string.h>

#include "tests/check/check.h"

static void store_part(void *raw, sample_format format, size_t i, double value) {
    if (format_is_float(format))
        ((float *)raw)[i] = (float)value;
    else if (format == FORMAT_CI16 || format == FORMAT_RI16)
        ((int16_t *)raw)[i] = (int16_t)floor(value * 32768);
    else if (format == FORMAT_CU8)
        ((uint8_t *)raw)[i] = (uint8_t)floor(value * 128 + 128);
    else
        ((int8_t *)raw)[i] = (int8_t)floor(value * 128);
}

static double load_part(const void *raw, sample_format format, size_t i) {
    if (format_is_float(format))
        return ((const float *)raw)[i];
    if (format == FORMAT_CI16 || format == FORMAT_RI16)
        return ((const int16_t *)raw)[i] / 32768.0;
    return format == FORMAT_CU8 ? (((const uint8_t *)raw)[i] - 127.5) / 128
                                : ((const int8_t *)raw)[i] / 128.0;
}

void plain_store(void *raw, sample_format format, size_t i, double complex value) {
    store_part(raw, format, format_is_real(format) ? i : 2 * i, creal(value));
    if (!format_is_real(format))
        store_part(raw, format, 2 * i + 1, cimag(value));
}

double complex plain_load(const void *raw, sample_format format, size_t i, size_t *non_finite) {
    const double real = load_part(raw, format, format_is_real(format) ? i : 2 * i);
    const double imaginary = format_is_real(format) ? 0 : load_part(raw, format, 2 * i + 1);
    if (isfinite(real) && isfinite(imaginary))
        return real + I * imaginary;
    ++*non_finite;
    return 0;
}

double plain_energy(const double complex *x, size_t count) {
    return creal(plain_correlation(x, x, count));
}

double complex plain_correlation(const double complex *x, const double complex *r, size_t count) {
    double complex sum = 0;
    for (size_t k = 0; k < count; k++)
        sum += x[k] * conj(r[k]);
    return sum;
}

double complex plain_phasor(double turns) {
    return cexp(2 * M_PI * I * turns);
}

static double *take_zeros(size_t count) {
    return memset(check_take(count, sizeof(double)), 0, count * sizeof(double));
}

plain_run plain_score(const bank_plan *plan, const search_job *job, uint32_t run,
                      uint32_t reference, const double complex *x) {
    const size_t length = plan->length, bins = plan->grid.count, lags = job->lags;
    const plain_run out = {take_zeros(lags * bins), take_zeros(lags), take_zeros(lags)};
    const float complex *given = (const float complex *)plan->waveforms + reference * length;
    double complex *mixed = check_take(bins * length, sizeof *mixed);
    for (size_t bin = 0; bin < bins; bin++)
        for (size_t k = 0; k < length; k++)
            mixed[bin * length + k] =
                given[k] * plain_phasor(grid_frequency(&plan->grid, bin) * (double)k);

    for (uint32_t each = 0; each < plan_code_dopplers(plan) * plan->periods; each++) {
        const uint32_t period = each % plan->periods, code_doppler = each / plan->periods;
        const double complex *first =
            x + (job_doppler_position(plan, job, run, period, code_doppler) - job->begin);
        for (size_t n = 0; n < lags; n++) {
            const double energy = plain_energy(first + n, length);
            if (energy > 0 && (out.quietest[n] == 0 || energy < out.quietest[n]))
                out.quietest[n] = energy;
            for (size_t bin = 0; energy > 0 && bin < bins; bin++) {
                if (plan_code_doppler_of(plan, (uint32_t)bin) != code_doppler)
                    continue;
                const double complex c = plain_correlation(first + n, mixed + bin * length, length);
                out.cells[n * bins + bin] += creal(c * conj(c)) / energy / plan->periods;
                out.highest[n] = fmax(out.highest[n], out.cells[n * bins + bin]);
            }
        }
    }
    return out;
}

int by_value(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}
