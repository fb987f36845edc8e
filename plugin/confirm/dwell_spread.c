#include "plugin/confirm/dwell_spread.h"

#include <string.h>

enum { ENOUGH_CELLS = 2048 }; /* independent ones, which give a variance to 3% */

typedef struct {
    double count, sum, squares;
} moments;

/* Adds one period's scores at `lags` lags from the window's, less the known signals if any. */
VECTORISED static void add_period(const peak_window *at, uint32_t period, size_t lags,
                                  const detection_list *known, float *scores) {
    const bank *of = at->bank;
    const size_t size = of->fft.size, count = lags + of->plan.length - 1;
    const int64_t first = window_indices(at, period, period).first;
    residual_samples left = {{first, first + (int64_t)count}, at->scratch};
    cf32 *values = window_scratch(at, SPECTRUM);
    const cf32 *filter = window_scratch(at, PLAIN);
    window_copy(at, left.indices, left.samples);
    const double energy = energy_of(left.samples, count) * of->plan.length / (double)count;
    for (size_t i = 0; known && i < known->count; i++) {
        const signal_model *model = known->items[i].model;
        if (model && model->period_samples > 0 && model->dwell == (int64_t)at->dwell &&
            known->items[i].event.channel == window_channel(at))
            model_add(model, &left, -1);
    }
    transform_run(&of->fft, left.samples, count, values);
    const float scale = (float)(1 / sqrt(energy * of->plan.periods + 1e-60));
    for (size_t k = 0; k < size; k++)
        values[k] = values[k] * conjf(filter[k]) * scale;
    transform_inverse(&of->fft, values, at->scratch, values);
    for (size_t n = 0; n < lags; n++)
        scores[n] += power_of(values[n]);
}

/* The scores at the window's own frequency, but for its own peak. */
static moments measure(const peak_window *window, double cell, const detection_list *known) {
    const bank_plan *plan = &window->bank->plan;
    float *scores = (float *)window_scratch(window, RAMP);
    const uint64_t hop = window->bank->fft.size - plan->length + 1;
    const uint64_t end = (uint64_t)window->context.first + plan_dwell_lags(plan);
    moments all = {0};
    peak_window at = *window;
    for (at.lag = (uint64_t)window->context.first; at.lag < end && all.count < ENOUGH_CELLS * cell;
         at.lag += hop) {
        const size_t lags = min_u64(hop, end - at.lag);
        memset(scores, 0, lags * sizeof *scores);
        for (uint32_t period = 0; period < plan->periods; period++)
            add_period(&at, period, lags, known, scores);
        for (size_t n = 0; n < lags; n++) {
            const double apart = fabs((double)(int64_t)(at.lag + n - window->lag));
            if (fmin(apart, fabs(plan->period_samples - apart)) > 2 * cell)
                all =
                    (moments){all.count + 1, all.sum + scores[n], all.squares + pow(scores[n], 2)};
        }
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
static bool passes(const peak_window *window, double score, double rarity,
                   const detection_list *known) {
    const bank_plan *plan = &window->bank->plan;
    const double periods = plan->periods;
    const double cell =
        plan->length / bank_member_of(window->bank, window->row)->spectrum.smooth_freedom;
    const moments all = measure(window, cell, known);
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
bool dwell_is_over_spread(const peak_window *window, double score, double level,
                          const detection_list *known) {
    const bank *of = window->bank;
    const double rarity = log_gamma_tail(of->plan.periods, level);
    if (score >= -rarity * window->noise)
        return true;
    mix(bank_waveform(of, window->row), of->plan.length, window_frequency(window), window->scratch);
    transform_run(&of->fft, window->scratch, of->plan.length, window_scratch(window, PLAIN));
    return passes(window, score, rarity, NULL) ||
           (known->count > 0 && passes(window, score, rarity, known));
}
