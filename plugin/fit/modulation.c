#include "plugin/fit/modulation.h"

/* The filter is the signal's spectrum over its power, within its band. */
VECTORISED static modulation_fit inverse_fit_of(const cf32 *residual, const cf32 *signal,
                                                cf32 amplitude, const reference_spectrum *band,
                                                size_t size) {
    float error = 0, matched = 0, inverse = 0, squares = 0;
    const float *y = (const float *)residual, *s = (const float *)signal, *smooth = band->smooth;
    const float along = crealf(amplitude), across = cimagf(amplitude), least = 1 / band->to_mask;
#pragma omp simd reduction(+ : error, matched, inverse, squares)
    for (size_t k = 0; k < size; k++) {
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
    return (modulation_fit){1 + error / inverse, (double)squares * matched / inverse / inverse};
}

/* Few runs hold a new maximum, and the test for one vectorises. */
VECTORISED static size_t highest_bin(const cf32 *spectrum, size_t size) {
    enum { RUN = 64 };
    size_t highest = 0;
    float most = 0;
    for (size_t first = 0; first < size; first += RUN) {
        const size_t end = min_u64(first + RUN, size);
        int is_higher = 0;
        for (size_t k = first; k < end; k++)
            is_higher |= power_of(spectrum[k]) > most;
        for (size_t k = first; is_higher && k < end; k++) {
            if (power_of(spectrum[k]) > most) {
                most = power_of(spectrum[k]);
                highest = k;
            }
        }
    }
    return highest;
}

/* The carrier is a tone that fills the window, at the signal's highest bin. The residual has
 * nothing along the whole signal, so what it has along the carrier it lacks along the rest. A rest
 * of under MISFIT is no modulation, and the gain then tends to 1. */
static modulation_fit depth_fit_of(const cf32 *residual, const cf32 *signal, cf32 amplitude,
                                   size_t size, size_t length) {
    const size_t highest = highest_bin(signal, size);
    const cf32 carrier = amplitude * signal[highest];
    const double bins = (double)size / (double)length; /* that a tone fills */
    const double whole = power_of(amplitude) * energy_of(signal, size);
    const double rest = fmax(whole - bins * power_of(carrier), MISFIT * whole);
    return (modulation_fit){1 - bins * crealf(residual[highest] * conjf(carrier)) / rest,
                            whole / rest};
}

modulation_fits modulation_fits_of(const peak_window *window, const residual_noise *left) {
    const size_t size = window->bank->fft.size;
    const cf32 *residual = window_scratch(window, SPECTRUM),
               *signal = window_scratch(window, SPARE);
    return (modulation_fits){
        inverse_fit_of(residual, signal, left->amplitude,
                       &bank_member_of(window->bank, window->row)->spectrum, size),
        depth_fit_of(residual, signal, left->amplitude, size, window->bank->plan.length)};
}
