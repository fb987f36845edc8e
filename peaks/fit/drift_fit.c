#include "peaks/fit/drift_fit.h"

/* With z = samples * conj(reference) and u = (k - middle)^2, a further drift d gives the
 * correlation sum of z exp(-j pi d u). One Newton step on its logarithm finds the top. */
PORTABLE double drift_fit(const peak_window *window, const whitened_reference *wanted,
                          fit_point at) {
    const double step = window->drift_step;
    const uint32_t length = window->length;
    const cf32 *arrival = fit_arrival(window, wanted->whitened, at, 0);
    const cf32 *samples = window_read(window, 0, window_scratch(window, SPECTRUM));
    cf64 sum = 1e-60, first = 0, second = 0;
    FOR_EACH(k, length) {
        const cf64 z = samples[k] * conjf(arrival[k]);
        const double u = squared(k - drift_middle(length));
        sum += z;
        first += u * z;
        second += u * u * z;
    }
    ADD_UP(sum, first, second);
    const cf64 mean = first / sum;
    const double variance = fmax(creal(second / sum - mean * mean), 1e-30);
    return fmax(fmin(window->drift + cimag(mean) / (M_PI * variance), step), -step);
}
