#include "peaks/decide/modulation.h"

/* The filter is the signal's spectrum over its power, within its band. */
PORTABLE VECTORISED static modulation_fit inverse_fit_of(const cf32 *residual, const cf32 *signal,
                                                         cf32 amplitude,
                                                         const reference_spectrum *band,
                                                         size_t size) {
    float error = 0, matched = 0, inverse = 0, squares = 0;
    const float *y = (const float *)residual, *s = (const float *)signal, *smooth = band->smooth;
    const float along = crealf(amplitude), across = cimagf(amplitude), least = 1 / band->to_mask;
#pragma omp simd reduction(+ : error, matched, inverse, squares)
    FOR_EACH(k, size) {
        const size_t re = 2 * k, im = re + 1;
        const float weight = 1 / (smooth[k] + least);
        const float real = along * s[re] - across * s[im],
                    imaginary = along * s[im] + across * s[re];
        const float power = real * real + imaginary * imaginary;
        error += weight * (y[re] * real + y[im] * imaginary);
        matched += power;
        inverse += weight * power;
        squares += weight * weight * power;
    }
    ADD_UP(error, matched, inverse, squares);
    return (modulation_fit){1 + error / inverse, (double)squares * matched / inverse / inverse};
}

/* The carrier is a tone that fills the window, at the signal's highest bin. The residual has
 * nothing along the whole signal, so what it has along the carrier it lacks along the rest. A rest
 * of under MISFIT is no modulation, and the gain then tends to 1. */
PORTABLE static modulation_fit depth_fit_of(const cf32 *residual, const cf32 *signal,
                                            cf32 amplitude, size_t size, size_t length) {
    const size_t highest = highest_power_at(signal, size);
    const cf32 carrier = amplitude * signal[highest];
    const double bins = (double)size / (double)length; /* that a tone fills */
    const double whole = power_of(amplitude) * energy_of(signal, size);
    const double rest = fmax(whole - bins * power_of(carrier), MISFIT * whole);
    return (modulation_fit){1 - bins * crealf(residual[highest] * conjf(carrier)) / rest,
                            whole / rest};
}

PORTABLE modulation_fits modulation_fits_of(const peak_window *window, const residual_noise *left) {
    const size_t size = window->size;
    const cf32 *residual = window_scratch(window, SPECTRUM),
               *signal = window_scratch(window, SPARE);
    return (modulation_fits){
        inverse_fit_of(residual, signal, left->amplitude, &window->reference->spectrum, size),
        depth_fit_of(residual, signal, left->amplitude, size, window->length)};
}
