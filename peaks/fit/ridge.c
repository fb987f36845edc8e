/* The fit sees the window alone, in which a chirp that fades in looks late. So two points of the
 * ridge are compared by the whole matched filter, with the samples to either side. */
#include "peaks/fit/ridge.h"

/* The indices that may be read about a period's window. Whitened samples are kept only for the
 * blocks under it, and a job makes them only a little way beyond its windows. */
PORTABLE static number_range readable_about(const peak_window *window, number_range own,
                                            int64_t pad) {
    const number_range span =
        range_overlap((number_range){own.first - pad, own.end + pad}, window_extent(window));
    if (window->left)
        return range_overlap(span, window->left->indices);
    if (!window->whitened)
        return span;
    const whitening_plan *plan = &window->plan->whitening;
    const number_range blocks = blocks_under(plan, own);
    const number_range kept = {
        max_i64(blocks.first * block_samples(plan), own.first - plan->snapshot),
        min_i64(blocks.end * block_samples(plan), own.end + plan->snapshot)};
    return range_overlap(span, kept);
}

/* The matched filter's output power, summed over the periods. */
PORTABLE static double power_at(const peak_window *window, const whitened_reference *wanted,
                                fit_point at) {
    const int64_t pad = window->length / 4;
    const uint32_t last = window->plan->periods - 1;
    peak_window read = *window;
    if (!window_is_whitened(window, window_indices(window, 0, last)))
        read.whitened = NULL;
    const cf32 *arrival = fit_arrival(window, wanted->plain, at, (size_t)pad);
    cf32 *copied = window_scratch(window, SPECTRUM);
    double power = 0;
    for (uint32_t period = 0; period <= last; period++) {
        const number_range own = window_indices(window, period, period);
        const number_range span = readable_about(&read, own, pad);
        const cf32 *filter = arrival + (span.first - own.first + pad), *samples = copied;
        if (window->left)
            samples = window->left->samples + (span.first - window->left->indices.first);
        else
            window_copy(&read, span, copied);
        const cf64 c = correlation_of(samples, filter, range_count(span));
        power += creal(c * conj(c));
    }
    return power;
}

/* In log-likelihood, a chirp that is truly d samples along the ridge gains 2 d e, where e is the
 * SNR of a sample at its ends. One whose ends are missing gains nothing, with a variance of 4 d e.
 * The gain must be nearer the first, and significant. */
PORTABLE static bool ends_show(const peak_window *window, const whitened_reference *wanted,
                               const signal_fit *fit, fit_point searched) {
    const bank_plan *plan = window->plan;
    const cf32 *sent = window->reference->waveform;
    const double snr = (double)plan->length * plan->periods * fit->score / (1 - fit->score + 1e-6);
    const double ends = snr * (power_of(sent[0]) + power_of(sent[plan->length - 1])) / 2;
    const double slide = fabs(fit->at.delay - searched.delay);
    const double gain =
        snr * (1 - power_at(window, wanted, searched) / power_at(window, wanted, fit->at));
    return gain > slide * ends &&
           gain > DEVIATIONS * fmax(sqrt(4 * slide * ends), DEVIATIONS / 2.0);
}

PORTABLE bool ridge_has_slid(const peak_window *window, const whitened_reference *wanted,
                             const signal_fit *fit, fit_point *searched) {
    const double rate = window->reference->chirp_rate;
    if (rate == 0 || window->plan->grid.count > 1 || fit->score == 0)
        return false;
    const double slide = (fit->at.frequency - window_frequency(window)) / rate;
    *searched = (fit_point){fit->at.delay - slide, window_frequency(window)};
    if (fit_limit_delay(window, searched->delay) != searched->delay)
        return false;
    /* A sub-band's reference is cut off within its filter's response, which blurs its ends. */
    return (window->is_decimated && fabs(slide) <= 1) || !ends_show(window, wanted, fit, *searched);
}
