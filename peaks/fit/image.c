#include "peaks/fit/image.h"

PORTABLE static bool differs_from_its_image(const cf32 *arrival, size_t length) {
    return squared(improper_share(arrival, length)) <= SAME_SIGNAL;
}

PORTABLE bool image_is_distinct(const peak_window *window, double frequency) {
    return window->is_real &&
           differs_from_its_image(window_real_arrival(window, frequency), window->length);
}

PORTABLE bool image_doubles_carrier(const peak_window *window, double frequency) {
    if (!window->is_real)
        return false;
    const size_t length = window->length;
    const cf32 *arrival = window_real_arrival(window, frequency);
    if (differs_from_its_image(arrival, length))
        return false;
    cf32 sum = 0;
    FOR_EACH(k, length)
        sum += arrival[k];
    ADD_UP(sum);
    return power_of(sum) < (float)length / 2;
}

PORTABLE double image_overlap(const peak_window *window, double frequency) {
    const reference_spectrum *band = &window->reference->spectrum;
    const size_t size = window->size;
    const size_t mirror = (size_t)llround(-2 * (frequency + window->centre) * (double)size);
    double both = 0, own = 0;
    FOR_EACH(k, size) {
        both += spectrum_mask(band, k) * spectrum_mask(band, (mirror - k) & (size - 1));
        own += spectrum_mask(band, k) * spectrum_mask(band, k);
    }
    ADD_UP(both, own);
    return both / own;
}

PORTABLE void image_cancel(const peak_window *window, const cf32 *signal, double shift,
                           cf32 *samples) {
    const size_t length = window->length;
    const double energy = energy_of(signal, length);
    cf32 *image = window_scratch(window, SPARE) + window->size / 2;
    mix(signal, length, 2 * (shift + window->centre), image);
    FOR_EACH(k, length)
        image[k] = conjf(image[k]);
    const cf32 shared = (cf32)(correlation_of(image, signal, length) / energy);
    if (!(power_of(shared) < 1 - FAINTEST))
        return;
    vector_add_scaled(image, signal, length, -shared);
    const double rest = energy * (1 - power_of(shared));
    vector_add_scaled(samples, image, length,
                      (cf32)(-correlation_of(samples, image, length) / rest));
}
