#include "peaks/decide/background.h"

typedef struct {
    size_t count;
    double powers[MOST_WINDOWS], energies[MOST_WINDOWS];
    double kurtosis; /* the sum over the windows of E|x|^4 / (E|x|^2)^2, in the band */
} window_levels;

/* Cuts a spectrum down to the band, and returns the energy that it had through the filter. */
PORTABLE VECTORISED static double keep_band(cf32 *restrict spectrum, const cf32 *filter,
                                            const reference_spectrum *band, size_t size) {
    const reference_spectrum own = *band; /* which the loop cannot change */
    float *y = (float *)spectrum;
    double sum = 0;
    const float *h = (const float *)filter;
#pragma omp simd reduction(+ : sum)
    FOR_EACH(k, size) {
        const size_t re = 2 * k, im = re + 1;
        const float gain = sqrtf(spectrum_mask(&own, k));
        sum += (y[re] * y[re] + y[im] * y[im]) * (h[re] * h[re] + h[im] * h[im]);
        y[re] *= gain;
        y[im] *= gain;
    }
    ADD_UP(sum);
    return sum;
}

/* Adds the window whose spectrum is in the scratch, at that energy. */
PORTABLE static void add_window(window_levels *all, const peak_window *window, const cf32 *filter,
                                double energy) {
    const reference_spectrum *band = &window->reference->spectrum;
    const size_t size = window->size, length = window->length;
    cf32 *values = window_scratch(window, SPECTRUM);
    double power = 0, second = 1e-60, fourth = 0;
    if (energy > 0) {
        power = keep_band(values, filter, band, size);
        transform_inverse(window->fft, values, window->scratch, values);
        second += energy_of(values, length);
        fourth = squared_powers_of(values, length);
    }
    all->powers[all->count] = energy * power / (double)size / (double)length;
    all->energies[all->count++] = energy * second;
    all->kurtosis += fourth * (double)length / (second * second);
}

/* It leaves the values in order. */
PORTABLE static double median(double *values, size_t count) {
    for (size_t i = 1; i < count; i++) {
        const double next = values[i];
        size_t hole = i;
        for (; hole > 0 && values[hole - 1] > next; hole--)
            values[hole] = values[hole - 1];
        values[hole] = next;
    }
    return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

/* Traffic must not count as noise, or its payloads would pass as weak bursts. Traffic that comes
 * and goes is left out by taking the quietest window. Traffic that stays has a steadier envelope
 * than Gaussian noise, whose kurtosis is 2 + improper^2, and the shortfall gives its share of the
 * power (the M2M4 estimator). */
PORTABLE background background_of(const peak_window *window, const whitened_reference *wanted,
                                  double frequency, const residual_noise *own) {
    const reference_spectrum *band = &window->reference->spectrum;
    const int64_t length = window->length;
    window_levels all = {0};
    peak_window earlier = *window;
    earlier.left = NULL;
    for (int64_t end = window->context.end; end - length >= window->context.first; end -= length) {
        earlier.lag = (uint64_t)(end - length);
        add_window(&all, window, wanted->plain, window_spectrum(&earlier, 0, frequency));
    }
    if (all.count == 0) {
        add_window(&all, window, wanted->plain, own->in_band);
        all.powers[0] = own->power;
        all.energies[0] = own->in_band;
    }

    const double count = (double)all.count;
    const double improper = squared(residual_improper_if_real(window, frequency));
    const double variance = (1 + improper) / band->mask_freedom; /* of one window's energy */
    const double shortfall = 2 + improper - all.kurtosis / count * (1 + variance);
    const double by_chance = DEVIATIONS * (2 + 3 * improper) / sqrt(count * band->mask_freedom);
    const double noise_share =
        shortfall > by_chance ? 1 - sqrt(fmin(shortfall / (1 + improper), 1)) : 1;

    /* The least of n normal variables lies about 2.2 (1 - 1 / sqrt(n)) deviations low, and has a
     * variance near 1 / sqrt(n). That of their median is pi / 2 times the mean's. */
    const double usual = median(all.energies, all.count), power = median(all.powers, all.count);
    const double quiet =
        fmin(all.energies[0] * exp(2.2 * (1 - 1 / sqrt(count)) * sqrt(variance)), usual);
    return (background){
        power, fmin(quiet * fmax(power / (usual + 1e-60), 1 / band->mask_samples), power),
        count * band->exact_freedom / (count > 2 ? M_PI / 2 : 1),
        quiet * noise_share * (1 + DEVIATIONS * sqrt(variance * (1 + 1 / sqrt(count))))};
}
