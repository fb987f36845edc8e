#include "peaks/decide/fading.h"

PORTABLE fading_fit fading_fit_of(const peak_window *window, const whitened_reference *wanted,
                                  const signal_fit *fit, const residual_noise *left) {
    const uint32_t *edges = window->reference->spectrum.edges;
    const cf32 *filter = fit_filter(window), *arrival = fit_whitened(window, wanted, fit->at);
    const cf32 *samples = window_read(window, 0, window_scratch(window, SPECTRUM));
    cf64 seen[SUBWINDOWS], expected[SUBWINDOWS], whole = 1e-60, whole_expected = 1e-60;
    for (size_t i = 0; i < SUBWINDOWS; i++) {
        const size_t first = edges[i], count = edges[i + 1] - first;
        whole += seen[i] = correlation_of(samples + first, filter + first, count);
        whole_expected += expected[i] = correlation_of(arrival + first, filter + first, count);
    }
    double scatter = 0, fitted = 0;
    fading_fit made = {0};
    for (size_t i = 0; i < SUBWINDOWS; i++) {
        const size_t count = edges[i + 1] - edges[i];
        const cf64 share = expected[i] / whole_expected;
        const double power =
            fit->power * squared(cabs(seen[i] / whole)) / fmax(cabs(share), 0.5 / SUBWINDOWS);
        const double rest = fmax(energy_of(samples + edges[i], count) - power, 0);
        scatter += SUBWINDOWS * squared(cabs(seen[i] / whole - share));
        fitted += power;
        if (count == 0 ||
            power > DEVIATIONS * DEVIATIONS * rest / (double)count + FAINTEST * fit->power)
            made.present += 1.0 / SUBWINDOWS;
    }
    const double freedom = SUBWINDOWS - 1;
    const double noise = left->power / squared(cabs(whole));
    made.unevenness = scatter - noise * freedom;
    made.deviation = noise * sqrt(freedom * (1 + left->improper));
    /* Gains that take most of the band's degrees of freedom would explain anything. So they may
     * explain no more than a uniform match leaves. */
    made.kept = 1 - freedom / window->reference->spectrum.mask_freedom;
    const double most = made.kept < 1 - LEAST_MATCH ? fit->power * (1 / LEAST_MATCH - 1) : INFINITY;
    made.residual = fmax(left->in_band - fmin(fitted - fit->power, most), 0);
    return made;
}
