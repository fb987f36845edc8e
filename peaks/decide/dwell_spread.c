#include "peaks/decide/dwell_spread.h"

#include "peaks/decide/gamma_tail.h"
#include "peaks/fit/pieces.h"

enum { ENOUGH_CELLS = 2048 }; /* independent ones, which give a variance to 3% */

typedef struct {
    double count, sum, squares;
} moments;

/* Adds one period's scores at `lags` lags from the window's, less the task's known signals if it is
 * given. */
PORTABLE VECTORISED static void add_period(const peak_window *at, uint32_t period, size_t lags,
                                           const peak_task *less, float *scores) {
    const size_t size = at->size, count = lags + at->length - 1;
    const int64_t first = window_indices(at, period, period).first;
    residual_samples left = {{first, first + (int64_t)count}, at->scratch};
    cf32 *values = window_scratch(at, SPECTRUM);
    const cf32 *filter = window_scratch(at, PLAIN);
    window_copy(at, left.indices, left.samples);
    const double energy = energy_of(left.samples, count) * at->length / (double)count;
    for (size_t i = 0; less && i < less->known_count; i++)
        if (model_shares_dwell(less->known[i], at))
            model_add(less->known[i], &left, -1);
    transform_run(at->fft, left.samples, count, values);
    const float scale = (float)(1 / sqrt(energy * at->plan->periods + 1e-60));
    FOR_EACH(k, size)
        values[k] = values[k] * conjf(filter[k]) * scale;
    transform_inverse(at->fft, values, at->scratch, values);
    FOR_EACH(n, lags)
        scores[n] += power_of(values[n]);
}

/* The scores at the window's own frequency, but for its own peak. */
PORTABLE static moments measure_surface(const peak_window *window, double cell,
                                        const peak_task *less) {
    const bank_plan *plan = window->plan;
    float *scores = (float *)window_scratch(window, RAMP);
    const uint64_t hop = window->size - plan->length + 1;
    const uint64_t end = (uint64_t)window->context.first + plan_dwell_lags(plan);
    moments all = {0};
    peak_window at = *window;
    for (at.lag = (uint64_t)window->context.first; at.lag < end && all.count < ENOUGH_CELLS * cell;
         at.lag += hop) {
        const size_t lags = min_u64(hop, end - at.lag);
        FOR_EACH(n, lags)
            scores[n] = 0;
        moments more = {0, 0, 0};
        for (uint32_t period = 0; period < plan->periods; period++)
            add_period(&at, period, lags, less, scores);
        FOR_EACH(n, lags) {
            const double apart = fabs((double)(int64_t)(at.lag + n - window->lag));
            if (fmin(apart, fabs(plan->period_samples - apart)) > 2 * cell)
                more = (moments){more.count + 1, more.sum + scores[n],
                                 more.squares + squared(scores[n])};
        }
        ADD_UP(more.count, more.sum, more.squares);
        all = (moments){all.count + more.count, all.sum + more.sum, all.squares + more.squares};
    }
    return all;
}

/* Let a share a of the noise repeat in all K periods. The score over its mean then has the variance
 * a^2 + (1 - a^2) / K. It is a sum of K exponential variables: one with the mean p = a + q, and the
 * rest with q = (1 - a) / K. So it passes t with a probability of at most
 *
 *     exp(-t / p) / (1 - q / p)^(K - 1)
 *
 * Several interferers that share the same variance pass t more rarely. */
PORTABLE static bool passes_spread(const peak_window *window, double score, double rarity,
                                   const peak_task *less) {
    const bank_plan *plan = window->plan;
    const double periods = plan->periods;
    const double cell = plan->length / window->reference->spectrum.smooth_freedom;
    const moments all = measure_surface(window, cell, less);
    const double mean = all.sum / all.count;
    const double excess = periods * (all.squares / all.count / (mean * mean) - 1) - 1;
    if (!(excess > DEVIATIONS * sqrt((2 + 6 / periods) * cell / all.count)))
        return true;
    const double repeating = sqrt(fmin(excess / (periods - 1), 1)),
                 rest = (1 - repeating) / periods;
    const double largest = repeating + rest;
    return -score / mean / largest - (periods - 1) * log1p(-rest / largest) <= rarity;
}

/* A peak that would pass in one period needs no measurement. */
PORTABLE bool dwell_is_over_spread(const peak_task *task, const peak_window *window, double score) {
    const double rarity = log_gamma_tail(window->plan->periods, task->level);
    if (score >= -rarity * window->noise)
        return true;
    transform_run(window->fft, window_mixed(window, window_frequency(window), window->scratch),
                  window->length, window_scratch(window, PLAIN));
    return passes_spread(window, score, rarity, NULL) ||
           (task->known_count > 0 && passes_spread(window, score, rarity, task));
}
