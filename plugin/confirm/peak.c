#include "plugin/confirm/peak.h"

#include "plugin/fit/drift_fit.h"
#include "plugin/fit/image.h"
#include "plugin/fit/ridge.h"

enum { DRIFT_PASSES = 2 };

static void fit_alone(candidate_fit *self, fit_point from) {
    self->wanted = residual_prepare(&self->window);
    cf32 *correlations = self->model ? self->model->correlations : NULL;
    self->fit = fit_signal(&self->window, &self->wanted, from,
                           coarse_reach(&self->window.bank->plan), correlations);
    if (ridge_has_slid(&self->window, &self->wanted, &self->fit, &from))
        self->fit = fit_signal(&self->window, &self->wanted, from, 0, correlations);
}

/* A drift that is wrong biases the delay, so the two are fitted in turn. */
void peak_fit_from(candidate_fit *self, fit_point from) {
    fit_alone(self, from);
    for (int pass = 0; self->window.bank->drift_step > 0 && pass < DRIFT_PASSES; pass++) {
        self->window.drift = drift_fit(&self->window, &self->wanted, self->fit.at);
        fit_alone(self, self->fit.at);
    }
    if (self->model)
        model_fill(self->model, &self->window, &self->wanted, &self->fit);
}

void peak_fit(candidate_fit *self) {
    self->window.drift = 0;
    peak_fit_from(self, coarse_estimate(&self->window));
}

/* Skips a secondary peak if even the worst scalloping loss leaves it under the best so far. */
void peak_fit_best(candidate_fit *self, const candidate_peak *found) {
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
        if (other.fit.score > self->fit.score * (1 + 1e-5))
            *self = other;
    }
    if (overwritten)
        peak_fit_from(self, self->fit.at);
}

/* The periods of a dwell that are measured give the noise's colour, and all of them its level. */
residual_noise peak_residual(const candidate_fit *self) {
    const signal_fit *fit = &self->fit;
    peak_window window = self->window;
    residual_samples less_image = {window_indices(&window, 0, 0),
                                   window_scratch(&window, EXTENDED)};
    if (window.bank->plan.periods == 1 && image_is_distinct(&window, fit->at.frequency)) {
        memcpy(less_image.samples, window_read(&window, 0, window.scratch),
               window.bank->plan.length * sizeof(cf32));
        image_cancel(&window, fit_filter(&window), 0, less_image.samples);
        window.left = &less_image;
    }
    residual_noise left = residual_of(&window, &self->wanted, fit->at.frequency, fit->at.delay);
    if (self->window.bank->plan.periods > 1 && left.energy > 0 && fit->score > 0)
        left.power *= fit->power / fit->score / left.energy;
    return left;
}

least_shares peak_least_shares(const candidate_peak *found, double threshold, double score) {
    const bank_plan *plan = &found->bank->plan;
    const double white = -expm1(-found->statistic / ((double)plan->length * plan->periods));
    return (least_shares){score >= threshold ? threshold / score : SAME_SIGNAL,
                          fmax(threshold, white) / score};
}

void peak_on_grid(const peak_window *window, const candidate_peak *found, detection *seen) {
    const bank_plan *plan = &window->bank->plan;
    const double over_threshold = found->score / found->threshold;
    model_on_grid(seen->model, window);
    seen->subband = window->bank->subband;
    seen->band.passband = INFINITY;
    seen->energy =
        energy_of(seen->model->correlations, plan->periods) / plan->periods / found->score;
    seen->power =
        seen->energy * fmin(found->score / bank_member_of(window->bank, window->row)->between, 1);
    seen->least = peak_least_shares(found, found->threshold, found->score);
    seen->event.peak_snr_db = 10 * log10(over_threshold * found->statistic / plan->periods);
}

void peak_describe(const candidate_fit *self, double noise, detection *seen) {
    const signal_fit *fit = &self->fit;
    peak_window as_it_came = window_as_it_came(self->window);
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
                                  .drift = self->window.drift,
                                  .power = fit->power,
                                  .noise = noise};
    if (peak.score == 0 || fit->score == 0) /* silence, but for the filter's rounding */
        return;
    detection_of_peak(seen, self->window.bank, &peak);
    seen->energy = fit->power / fit->score;
    seen->least = self->least;
}
