#include "plugin/fit/envelope.h"

#include "host_dsp/math/samples.h"

/* Whether most samples have the highest power, or the largest I or Q. */
static bool is_clipped(const cf32 *samples, size_t count) {
    const float largest = samples_largest_part(samples, count) * (float)(1 - FAINTEST);
    float highest = 0;
    for (size_t k = 0; k < count; k++)
        highest = fmaxf(highest, power_of(samples[k]));
    size_t clipped = 0;
    for (size_t k = 0; k < count; k++)
        clipped += power_of(samples[k]) > highest * (1 - FAINTEST) ||
                   samples_largest_part(samples + k, 1) > largest;
    return 2 * clipped > count;
}

/* The deviation is estimated from the products themselves, so one click is never significant. */
static bool has_steep_slope(const peak_window *window, const cf32 *whole, const cf32 *rest) {
    const size_t length = window->bank->plan.length;
    const double rest_mean = energy_of(rest, length) / (double)length;
    const double beat_mean = energy_of(whole, length) / (double)length - rest_mean;
    double beats = 0, products = 0, squares = 0;
    for (size_t k = 0; k < length; k++) {
        const double beat = power_of(whole[k]) - power_of(rest[k]) - beat_mean;
        const double product = beat * (power_of(rest[k]) - rest_mean);
        beats += beat * beat;
        products += product;
        squares += product * product;
    }
    const double freedom = bank_member_of(window->bank, window->row)->spectrum.mask_freedom;
    return -products > fmax(beats / 2, DEVIATIONS * sqrt(squares * (double)length / freedom));
}

/* The samples have room for a transform. */
static void keep_band(const peak_window *window, double frequency, cf32 *samples) {
    const bank *of = window->bank;
    const reference_spectrum *band = &bank_member_of(of, window->row)->spectrum;
    mix(samples, of->plan.length, -frequency, window->scratch);
    transform_run(&of->fft, window->scratch, of->plan.length, samples);
    for (size_t k = 0; k < of->fft.size; k++)
        samples[k] *= sqrtf(spectrum_mask(band, k));
    transform_inverse(&of->fft, samples, window->scratch, samples);
}

bool envelope_includes_fit(const peak_window *window, const whitened_reference *wanted,
                           fit_point at) {
    const size_t length = window->bank->plan.length;
    const cf32 *sent = fit_arrival(window, wanted->plain, at, 0);
    cf32 *whole = window_scratch(window, EXTENDED), *rest = window_scratch(window, RAMP);
    const double complex gain = correlation_of(window_read(window, 0, whole), sent, length) /
                                (energy_of(sent, length) * wanted->kept);
    const peak_window as_it_came = window_as_it_came(*window);
    window_copy(&as_it_came, window_indices(window, 0, 0), whole);
    vector_add_scaled(memcpy(rest, whole, length * sizeof *rest), sent, length, (cf32)-gain);
    if (is_clipped(whole, length))
        return false;
    keep_band(window, at.frequency, whole);
    keep_band(window, at.frequency, rest);
    return has_steep_slope(window, whole, rest);
}
