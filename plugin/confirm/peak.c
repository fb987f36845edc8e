#include "plugin/confirm/peak.h"

#include "host_dsp/math/energy.h"
#include "plugin/confirm/subwindows.h"

/* The exact score has float32 samples' rounding in it, so a perfect match may fall short of 1. */
#define SCORE_ROUNDING 1e-6
#define CLOSE_COPY 0.75 /* a score; a 13-chip code with one chip wrong has 0.72 */

/* With less than this kept, the gains have changed which parts of the reference count. */
#define MOSTLY_KEPT 0.9

static void fit_alone(candidate_fit *self, fit_point from) {
    self->wanted = residual_prepare(&self->window);
    self->fit = fit_signal(&self->window, &self->wanted, from,
                           self->model ? self->model->correlations : NULL);
}

void peak_fit_from(candidate_fit *self, fit_point from) {
    fit_alone(self, from);
    if (self->model)
        model_fill(self->model, &self->window, &self->wanted, &self->fit);
}

void peak_fit(candidate_fit *self) {
    peak_fit_from(self, coarse_estimate(&self->window));
}

/* Skips a secondary peak if even the worst scalloping loss leaves it under the best so far. */
static void fit_best(candidate_fit *self, const candidate_peak *found) {
    const double between = bank_member_of(self->window.bank, self->window.row)->between;
    bool overwritten = false;
    peak_fit(self);
    for (uint32_t i = 0; i < found->secondary_count; i++) {
        const secondary_peak *each = &found->secondary_peaks[i];
        if (each->score < between * self->fit.score ||
            (int64_t)each->lag < self->window.lags.first ||
            (int64_t)each->lag >= self->window.lags.end)
            continue;
        candidate_fit other = *self;
        other.window.lag = each->lag;
        other.window.bin = each->bin;
        fit_alone(&other, coarse_estimate(&other.window));
        overwritten = true;
        if (other.fit.score > self->fit.score * (1 + 10 * SCORE_ROUNDING))
            *self = other;
    }
    if (overwritten)
        peak_fit_from(self, self->fit.at);
}

residual_noise peak_residual(const candidate_fit *self) {
    return residual_of(&self->window, &self->wanted, self->fit.at.frequency, self->fit.at.delay);
}

/* Real samples, or BPSK against BPSK, put a correlation's noise along one axis. That doubles its
 * mean there and halves its degrees of freedom, which the CFAR threshold does not allow for. */
bool peak_clears(const candidate_fit *self, double statistic, double needed, double improper) {
    const double periods = self->window.bank->plan.periods, more = 1 + improper;
    return statistic >= needed &&
           (statistic >= 2 * needed ||
            log_gamma_tail(periods / more, statistic / more) <= log_gamma_tail(periods, needed));
}

static bool is_firm(candidate_fit *self, const candidate_peak *found, double score) {
    const double needed = found->statistic;
    const double statistic =
        needed * log1p(-fmin(score, 1 - 1e-9)) / log1p(-fmin(found->threshold, 1 - 1e-9));
    if (statistic >= 2 * needed || !(statistic >= needed))
        return statistic >= needed;
    self->wanted = residual_prepare(&self->window);
    const residual_noise left =
        residual_of(&self->window, &self->wanted, window_frequency(&self->window), 0);
    return peak_clears(self, statistic, needed, left.improper);
}

/* The residual of a strong burst is mostly its own distortion: a late arrival, an echo, a carrier
 * between two bins. With few degrees of freedom, that keeps it from clearing its own window. */
static bool deserves_second_look(const peak_window *window, const candidate_peak *found,
                                 double score) {
    const bool real = format_is_real(window->rings->input.format);
    return found->score < found->threshold || (!real && score >= found->threshold);
}

/* Of the first period, against the signal as it would arrive through the gains. */
static subwindow_sums measure_subwindows(const candidate_fit *self) {
    const peak_window *window = &self->window;
    const cf32 *copy = self->wanted.kept < MOSTLY_KEPT
                           ? fit_arrival(window, &self->wanted, self->fit.at, 0)
                           : fit_filter(window);
    return subwindows_measure(window_read(window, 0, window_scratch(window, SPECTRUM)), copy,
                              window->bank->plan.length);
}

static bool passes_second_look(const candidate_fit *self, const candidate_peak *found) {
    const subwindow_sums sums = measure_subwindows(self);
    const bool is_one_period = self->window.bank->plan.periods == 1;
    return fmax(self->fit.score, is_one_period ? subwindow_score(&sums.whole) : 0) >= CLOSE_COPY ||
           residual_agreement(&self->window, &self->wanted, self->fit.at.frequency) >=
               found->statistic;
}

static least_shares least_for(const bank_plan *plan, const candidate_peak *found, double threshold,
                              double score, bool firm) {
    const double white = -expm1(-found->statistic / ((double)plan->length * plan->periods));
    return (least_shares){firm ? threshold / score : 0.5, fmax(threshold, white) / score};
}

void peak_on_grid(const peak_window *window, const candidate_peak *found, detection *seen) {
    const bank_plan *plan = &window->bank->plan;
    const double over_threshold = found->score / found->threshold;
    model_on_grid(seen->model, window);
    seen->energy =
        energy_of(seen->model->correlations, plan->periods) / plan->periods / found->score;
    seen->power =
        seen->energy * fmin(found->score / bank_member_of(window->bank, window->row)->between, 1);
    seen->least = least_for(plan, found, found->threshold, found->score, over_threshold >= 1);
    seen->event.peak_snr_db = 10 * log10(over_threshold * found->statistic / plan->periods);
}

bool peak_choose(candidate_fit *self, const candidate_peak *found, double threshold) {
    const peak_window *window = &self->window;
    const bank_plan *plan = &window->bank->plan;
    const bool whitened = found->is_cfar;
    const double score =
        !whitened || plan->staged_names ? score_at(window, window_frequency(window)) : found->score;
    const bool firm =
        whitened ? is_firm(self, found, score) : score >= threshold * (1 - SCORE_ROUNDING);
    if (!firm && !(whitened && deserves_second_look(window, found, score)))
        return false;
    fit_best(self, found);
    self->least = least_for(plan, found, whitened ? found->threshold : threshold, score, firm);
    return firm || passes_second_look(self, found);
}

/* A dwell's periods have no common phase in which to add their sub-windows. */
bool peak_is_partial(const candidate_fit *self, double noise) {
    if (self->window.bank->plan.periods > 1)
        return false;
    const subwindow_sums sums = measure_subwindows(self);
    return subwindows_are_uneven(&sums, noise / self->wanted.kept);
}

void peak_describe(const candidate_fit *self, double noise, detection *seen) {
    const signal_fit *fit = &self->fit;
    peak_window as_it_came = self->window;
    as_it_came.whitened = NULL;
    as_it_came.left = NULL;
    as_it_came.lag = fit_nearest_lag(&self->window, fit);
    const double moved = (double)(int64_t)(as_it_came.lag - self->window.lag);
    const double fraction = fmin(fmax(fit->at.delay - moved, -0.5), 0.5);
    const double turns = fit->at.frequency * moved - fit->carrier * fraction;
    const double energy = bank_member_of(self->window.bank, self->window.row)->energy;
    const signal_estimate peak = {.row = self->window.row,
                                  .offset = as_it_came.lag,
                                  .score = score_at(&as_it_came, fit->at.frequency),
                                  .frequency = fit->at.frequency,
                                  .fraction = fraction,
                                  .phase = fit->phase + 2 * M_PI * turns,
                                  .gain = sqrt(fit->power / energy) / self->wanted.kept,
                                  .power = fit->power,
                                  .noise = noise};
    if (peak.score == 0 || fit->score == 0) /* silence, but for the filter's rounding */
        return;
    detection_of_peak(seen, self->window.bank, &peak);
    seen->energy = fit->power / fit->score;
    seen->least = self->least;
}
