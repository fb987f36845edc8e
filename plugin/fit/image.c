#include "plugin/fit/image.h"

static bool differs_from_its_image(const cf32 *arrival, size_t length) {
    return pow(improper_share(arrival, length), 2) <= SAME_SIGNAL;
}

bool image_is_distinct(const peak_window *window, double frequency) {
    return window_is_real(window) && differs_from_its_image(window_real_arrival(window, frequency),
                                                            window->bank->plan.length);
}

bool image_doubles_carrier(const peak_window *window, double frequency) {
    if (!window_is_real(window))
        return false;
    const size_t length = window->bank->plan.length;
    const cf32 *arrival = window_real_arrival(window, frequency);
    if (differs_from_its_image(arrival, length))
        return false;
    cf32 sum = 0;
    for (size_t k = 0; k < length; k++)
        sum += arrival[k];
    return power_of(sum) < (float)length / 2;
}

double image_overlap(const peak_window *window, double frequency) {
    const reference_spectrum *band = &bank_member_of(window->bank, window->row)->spectrum;
    const size_t size = window->bank->fft.size;
    const size_t mirror = (size_t)llround(-2 * (frequency + window_centre(window)) * (double)size);
    double both = 0, own = 0;
    for (size_t k = 0; k < size; k++) {
        both += spectrum_mask(band, k) * spectrum_mask(band, (mirror - k) & (size - 1));
        own += spectrum_mask(band, k) * spectrum_mask(band, k);
    }
    return both / own;
}

void image_cancel(const peak_window *window, const cf32 *signal, double shift, cf32 *samples) {
    const size_t length = window->bank->plan.length;
    const double energy = energy_of(signal, length);
    cf32 *image = window_scratch(window, SPARE) + window->bank->fft.size / 2;
    mix(signal, length, 2 * (shift + window_centre(window)), image);
    for (size_t k = 0; k < length; k++)
        image[k] = conjf(image[k]);
    const cf32 shared = (cf32)(correlation_of(image, signal, length) / energy);
    if (!(power_of(shared) < 1 - FAINTEST))
        return;
    vector_add_scaled(image, signal, length, -shared);
    const double rest = energy * (1 - power_of(shared));
    vector_add_scaled(samples, image, length,
                      (cf32)(-correlation_of(samples, image, length) / rest));
}
