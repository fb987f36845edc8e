#include "peaks/decide/doppler_cut.h"

enum { CELLS = 16 }; /* independent ones to each side, which give the level to 1 dB */

PORTABLE static double level_within(const peak_window *window, double cells) {
    const cf32 *cut = window_scratch(window, SPECTRUM);
    const size_t size = window->size;
    const double cell = (double)size / window->length / window->reference->duty_cycle; /* in bins */
    const size_t reach = min_u64((size_t)(cells * cell), size / 2);
    double logs = 0;
    FOR_EACH(k, reach)
        logs += log((double)power_of(cut[k + 1]) * power_of(cut[size - 1 - k]) + 1e-60);
    ADD_UP(logs);
    return mean_from_logs(logs / 2 / (double)reach);
}

PORTABLE double doppler_cut_level(const peak_window *window, const whitened_reference *wanted,
                                  const signal_fit *fit) {
    const size_t length = window->length;
    cf32 *product = window_scratch(window, EXTENDED), *cut = window_scratch(window, SPECTRUM);
    const cf32 *filter = fit_filter(window), *arrival = fit_whitened(window, wanted, fit->at);
    const cf32 *samples = window_read(window, 0, cut);
    const cf32 gain = (cf32)(correlation_of(samples, filter, length) /
                             (correlation_of(arrival, filter, length) + 1e-60));
    const float scale = (float)(1 / sqrt(fit->power + 1e-60));
    FOR_EACH(k, length)
        product[k] = (samples[k] - gain * arrival[k]) * scale * conjf(filter[k]);
    transform_run(window->fft, product, length, cut);

    /* The nearest quarter of the cells show a narrower spectrum, with twice the error. */
    return LEAST_THRESHOLD *
           fmax(level_within(window, CELLS), LEAST_THRESHOLD * level_within(window, CELLS / 4.0));
}
