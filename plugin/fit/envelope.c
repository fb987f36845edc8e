#include "plugin/fit/envelope.h"

/* Gives each sample's power in the band, less their mean. */
static void take_powers(const peak_window *window, double frequency, double unit, float *powers) {
    const reference_spectrum *band = &bank_member_of(window->bank, window->row)->spectrum;
    const size_t length = window->bank->plan.length;
    const double scale = window_spectrum(window, 0, frequency) / unit;
    cf32 *values = window_scratch(window, SPECTRUM);
    for (size_t k = 0; k < window->bank->fft.size; k++)
        values[k] *= sqrtf(spectrum_mask(band, k));
    transform_inverse(&window->bank->fft, values, window->scratch, values);
    const double mean = energy_of(values, length) / (double)length;
    for (size_t k = 0; k < length; k++)
        powers[k] = (float)(scale * (power_of(values[k]) - mean));
}

envelope_fit envelope_fit_of(const peak_window *window, const whitened_reference *wanted,
                             fit_point at) {
    const size_t length = window->bank->plan.length;
    const cf32 *sent = fit_arrival(window, &(whitened_reference){.whitened = wanted->plain}, at, 0);
    residual_samples left = {window_indices(window, 0, 0), window_scratch(window, EXTENDED)};
    const double complex gain = correlation_of(window_read(window, 0, left.samples), sent, length) /
                                (energy_of(sent, length) * wanted->kept);
    peak_window as_it_came = window_as_it_came(*window);
    window_copy(&as_it_came, left.indices, left.samples);
    const double unit = energy_of(left.samples, length) + 1e-60;
    vector_add_scaled(left.samples, sent, length, (cf32)-gain);

    float *whole = (float *)window_scratch(window, RAMP), *rest = whole + length;
    take_powers(&as_it_came, at.frequency, unit, whole);
    as_it_came.left = &left;
    take_powers(&as_it_came, at.frequency, unit, rest);
    double beats = 1e-60, products = 0, scatter = 0;
    for (size_t k = 0; k < length; k++) {
        const double beat = whole[k] - rest[k];
        beats += beat * beat;
        products += beat * rest[k];
    }
    const double slope = products / beats;
    for (size_t k = 0; k < length; k++)
        scatter += pow((whole[k] - rest[k]) * (rest[k] - slope * (whole[k] - rest[k])), 2);
    const double freedom = bank_member_of(window->bank, window->row)->spectrum.mask_freedom;
    return (envelope_fit){slope, sqrt(scatter * (double)length / freedom) / beats};
}
