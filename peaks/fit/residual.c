#include "peaks/fit/residual.h"

/* A dwell's noise is taken from one period, or from two of a reference that is short. */
enum { ENOUGH_SAMPLES = 4000 };

/* Adds share * (gains - 1) to the transform's bins, shifted down by `frequency`. A bin takes the
 * mean of the gains that it spans, or else is interpolated between two. */
PORTABLE VECTORISED static void add_gains(const float *gains, uint32_t bins, double frequency,
                                          float share, uint32_t size, float *restrict sums) {
    const uint32_t points = (uint32_t)max_u64(size, bins), each = points / size;
    const uint32_t between = points / bins, bin_bits = (uint32_t)log2_of(between);
    const uint32_t shift = (uint32_t)llround(frequency * points) - each / 2;
    const float step = 1 / (float)between, part = share / (float)each;
    for (uint32_t first = shift; first != shift + each; first++) {
        FOR_EACH(k, size) {
            const uint32_t point = first + k * each;
            const int32_t below = (int32_t)(point >> bin_bits & (bins - 1));
            const int32_t above = (below + 1) & (int32_t)(bins - 1);
            const float past = step * (float)(int32_t)(point & (between - 1));
            sums[k] += part * (gains[below] + past * (gains[above] - gains[below]) - 1);
        }
    }
}

/* Returns whether any gain is not 1. Adds up the squares of the correlation's spectrum too. */
PORTABLE VECTORISED static bool apply_gains(const cf32 *restrict spectrum,
                                            const float *restrict gains, size_t size,
                                            cf32 *restrict out, float *squares) {
    const float *x = (const float *)spectrum;
    float *y = (float *)out, sum = 0;
    int any = 0;
#pragma omp simd reduction(| : any) reduction(+ : sum)
    FOR_EACH(k, size) {
        const size_t re = 2 * k, im = re + 1;
        y[re] = x[re] * gains[k];
        y[im] = x[im] * gains[k];
        const float weight = x[re] * y[re] + x[im] * y[im];
        sum += weight * weight;
        any |= gains[k] != 1;
    }
    ADD_UP(sum, any);
    *squares = sum;
    return any != 0;
}

/* The mean of the gains under the peak's windows. Jobs overlap, and so do their whitened blocks. */
PORTABLE static void mean_gains(const peak_window *window, float *gains) {
    const bank_plan *plan = window->plan;
    const number_range all = window_indices(window, 0, plan->periods - 1);
    FOR_EACH(k, window->size)
        gains[k] = 1;
    number_range left = all;
    for (const whitened_block *each = NULL;
         (each = whitened_blocks_next(window->whitened, each, window->channel, left));) {
        const number_range both = range_overlap(each->indices, left);
        add_gains(each->gains, plan->whitening.bins, window_frequency(window),
                  (float)range_count(both) / (float)range_count(all), window->size, gains);
        left.first = both.end;
    }
}

PORTABLE whitened_reference residual_prepare(const peak_window *window) {
    const size_t size = window->size;
    cf32 *plain = window_scratch(window, PLAIN), *whitened = window_scratch(window, WHITENED);
    window_waveform(window, window->scratch);
    transform_run(window->fft, window->scratch, window->length, plain);
    whitened_reference made = {plain, plain, 1, window->reference->spectrum.exact_freedom};
    if (!window_is_whitened(window, window_indices(window, 0, window->plan->periods - 1)))
        return made;
    float *gains = (float *)window->scratch, squares = 0;
    mean_gains(window, gains);
    if (!apply_gains(plain, gains, size, whitened, &squares)) /* the blocks were only blanked */
        return made;
    made.whitened = whitened;
    made.kept = fmax(creal(correlation_of(whitened, plain, size)) / (double)size, 1e-12);
    made.freedom = window->length * made.kept * made.kept * (double)size / (squares + 1e-30);
    return made;
}

/* Sums over the bins of the residual's power, by three weights. */
typedef struct {
    float exact, smooth, in_band;
} weighted_sums;

/* Subtracts the signal from the spectrum. */
PORTABLE VECTORISED static weighted_sums cancel(cf32 *restrict spectrum, const cf32 *signal,
                                                cf32 amplitude, const cf32 *filter,
                                                const reference_spectrum *band, size_t size) {
    const reference_spectrum own = *band; /* which the loop cannot change */
    float exact = 0, smooth = 0, in_band = 0;
    float *y = (float *)spectrum;
    const float *s = (const float *)signal, *h = (const float *)filter;
    const float along = crealf(amplitude), across = cimagf(amplitude);
#pragma omp simd reduction(+ : exact, smooth, in_band)
    FOR_EACH(k, size) {
        const size_t re = 2 * k, im = re + 1;
        y[re] -= along * s[re] - across * s[im];
        y[im] -= along * s[im] + across * s[re];
        const float power = y[re] * y[re] + y[im] * y[im];
        exact += power * (h[re] * h[re] + h[im] * h[im]);
        smooth += power * own.smooth[k];
        in_band += power * spectrum_mask(&own, k);
    }
    ADD_UP(exact, smooth, in_band);
    return (weighted_sums){exact, smooth, in_band};
}

/* |sum of z(k) z(-k)| for the filter's output z, which is |sum of its squares| over the lags. */
PORTABLE VECTORISED static float paired_sum(const cf32 *y, const cf32 *filter, size_t size) {
    const float *z = (const float *)y, *h = (const float *)filter;
    const size_t half = size / 2;
    float real = 0, imaginary = 0;
#pragma omp simd reduction(+ : real, imaginary)
    FOR_EACH(k, half - 1) {
        const size_t up = 2 * (k + 1), down = 2 * size - up;
        const float a = z[up] * h[up] + z[up + 1] * h[up + 1],
                    b = z[up + 1] * h[up] - z[up] * h[up + 1];
        const float c = z[down] * h[down] + z[down + 1] * h[down + 1],
                    d = z[down + 1] * h[down] - z[down] * h[down + 1];
        real += a * c - b * d;
        imaginary += a * d + b * c;
    }
    ADD_UP(real, imaginary);
    const cf32 first = *y * conjf(*filter), middle = y[half] * conjf(filter[half]);
    return cabsf(2 * CMPLXF(real, imaginary) + first * first + middle * middle);
}

PORTABLE double residual_improper_if_real(const peak_window *window, double frequency) {
    if (!window->is_real)
        return 0;
    return improper_share(window_real_arrival(window, frequency), window->length);
}

/* In circular noise, the squared improper share is exponential with a mean of 2 over the degrees of
 * freedom. A share that chance could give counts as 0. */
PORTABLE residual_noise residual_of(const peak_window *window, const whitened_reference *wanted,
                                    double frequency, double fraction) {
    const size_t size = window->size, length = window->length;
    const reference_spectrum *band = &window->reference->spectrum;
    const uint32_t periods =
        (uint32_t)min_u64(window->plan->periods, length < ENOUGH_SAMPLES ? 2 : 1);
    cf32 *spare = window->scratch, *spectrum = window_scratch(window, SPECTRUM);
    residual_noise sum = {0};
    sum.improper = residual_improper_if_real(window, frequency);
    double paired = 0;
    for (uint32_t period = 0; period < periods; period++) {
        const double energy = window_spectrum(window, period, frequency) / (double)size / periods;
        if (energy == 0)
            continue;
        mix(wanted->whitened, size / 2, -fraction / (double)size, spare);
        mix_scaled(wanted->whitened + size / 2, size / 2, -fraction / (double)size,
                   cexp(M_PI * I * fraction), spare + size / 2);
        sum.amplitude = (cf32)(correlation_of(spectrum, spare, size) / energy_of(spare, size));
        const weighted_sums own = cancel(spectrum, spare, sum.amplitude, wanted->plain, band, size);
        /* Cancelling the signal removes one of the band's degrees of freedom. */
        const double exact = energy / (double)length / fmax(1 - 1 / band->exact_freedom, 0.5);
        sum.energy += energy * (double)size;
        sum.power += exact * own.exact;
        sum.smooth += energy * own.smooth / (double)length / (1 - 1 / band->smooth_freedom);
        sum.in_band += energy * own.in_band;
        paired += exact * paired_sum(spectrum, wanted->plain, size);
    }
    const double improper = sum.power > 0 ? fmin(paired / sum.power, 1) : 0;
    const double rarely = -log(CHANCE_OF_DEVIATIONS);
    if (improper * improper > 2 * rarely / (periods * wanted->freedom))
        sum.improper = fmax(sum.improper, improper);
    return sum;
}

PORTABLE double residual_flatness_outside(const peak_window *window) {
    const reference_spectrum *band = &window->reference->spectrum;
    const cf32 *spectrum = window_scratch(window, SPECTRUM);
    double bins = 1e-9, sum = 1e-60, logs = 0;
    FOR_EACH(k, window->size) {
        const double weight = 1 - spectrum_mask(band, k), power = power_of(spectrum[k]);
        bins += weight;
        sum += weight * power;
        logs += weight * log(power + 1e-60);
    }
    ADD_UP(bins, sum, logs);
    return fmin(mean_from_logs(logs / bins) * bins / sum, 1);
}
