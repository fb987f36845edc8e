#include "peaks/decide/envelope.h"

/* Whether most samples have the highest power, or the largest I or Q. */
PORTABLE static bool is_clipped(const cf32 *samples, size_t count) {
    const float largest = samples_largest_part(samples, count) * (float)(1 - FAINTEST);
    const float highest = power_of(samples[highest_power_at(samples, count)]);
    size_t clipped = 0;
    FOR_EACH(k, count)
        clipped += power_of(samples[k]) > highest * (1 - FAINTEST) ||
                   fmaxf(fabsf(crealf(samples[k])), fabsf(cimagf(samples[k]))) > largest;
    ADD_UP(clipped);
    return 2 * clipped > count;
}

/* The deviation is estimated from the products themselves, so one click is never significant. */
PORTABLE static bool has_steep_slope(const peak_window *window, const cf32 *whole,
                                     const cf32 *rest) {
    const size_t length = window->length;
    const double rest_mean = energy_of(rest, length) / (double)length;
    const double beat_mean = energy_of(whole, length) / (double)length - rest_mean;
    double beats = 0, products = 0, squares = 0;
    FOR_EACH(k, length) {
        const double beat = power_of(whole[k]) - power_of(rest[k]) - beat_mean;
        const double product = beat * (power_of(rest[k]) - rest_mean);
        beats += beat * beat;
        products += product;
        squares += product * product;
    }
    ADD_UP(beats, products, squares);
    const double freedom = window->reference->spectrum.mask_freedom;
    return -products > fmax(beats / 2, DEVIATIONS * sqrt(squares * (double)length / freedom));
}

/* The samples have room for a transform. */
PORTABLE static void filter_to_band(const peak_window *window, double frequency, cf32 *samples) {
    const reference_spectrum *band = &window->reference->spectrum;
    mix(samples, window->length, -frequency, window->scratch);
    transform_run(window->fft, window->scratch, window->length, samples);
    FOR_EACH(k, window->size)
        samples[k] *= sqrtf(spectrum_mask(band, k));
    transform_inverse(window->fft, samples, window->scratch, samples);
}

PORTABLE bool envelope_includes_fit(const peak_window *window, const whitened_reference *wanted,
                                    fit_point at) {
    const size_t length = window->length;
    const cf32 *sent = fit_arrival(window, wanted->plain, at, 0);
    cf32 *whole = window_scratch(window, EXTENDED), *rest = window_scratch(window, RAMP);
    const cf64 gain = correlation_of(window_read(window, 0, whole), sent, length) /
                      (energy_of(sent, length) * wanted->kept);
    const peak_window as_it_came = window_as_it_came(*window);
    window_copy(&as_it_came, window_indices(window, 0, 0), whole);
    vector_add_scaled(vector_copy(whole, length, rest), sent, length, (cf32)-gain);
    if (is_clipped(whole, length))
        return false;
    filter_to_band(window, at.frequency, whole);
    filter_to_band(window, at.frequency, rest);
    return has_steep_slope(window, whole, rest);
}
