#include "plugin/fit/drift_fit.h"

/* With z = samples * conj(reference) and u = (k - middle)^2, a further drift d gives the
 * correlation sum of z exp(-j pi d u). One Newton step on its logarithm finds the top. */
double drift_fit(const peak_window *window, const whitened_reference *wanted, fit_point at) {
    const double step = window->bank->drift_step;
    const uint32_t length = window->bank->plan.length;
    const cf32 *arrival = fit_arrival(window, wanted->whitened, at, 0);
    const cf32 *samples = window_read(window, 0, window_scratch(window, SPECTRUM));
    double complex sum = 1e-60, first = 0, second = 0;
    for (uint32_t k = 0; k < length; k++) {
        const double complex z = samples[k] * conjf(arrival[k]);
        const double u = pow(k - drift_middle(length), 2);
        sum += z;
        first += u * z;
        second += u * u * z;
    }
    const double complex mean = first / sum;
    const double variance = fmax(creal(second / sum - mean * mean), 1e-30);
    return fmax(fmin(window->drift + cimag(mean) / (M_PI * variance), step), -step);
}
