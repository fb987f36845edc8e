#include "peaks/decide/peak.h"

#include "peaks/fit/drift_fit.h"
#include "peaks/fit/image.h"
#include "peaks/fit/ridge.h"

enum { DRIFT_PASSES = 2 };

PORTABLE static void fit_alone(candidate_fit *self, fit_point from) {
    self->wanted = residual_prepare(&self->window);
    cf32 *correlations = self->model ? self->model->correlations : NULL;
    self->fit = fit_signal(&self->window, &self->wanted, from, coarse_reach(self->window.plan),
                           correlations);
    if (ridge_has_slid(&self->window, &self->wanted, &self->fit, &from))
        self->fit = fit_signal(&self->window, &self->wanted, from, 0, correlations);
}

/* A drift that is wrong biases the delay, so the two are fitted in turn. */
PORTABLE void peak_fit_from(candidate_fit *self, fit_point from) {
    fit_alone(self, from);
    for (int pass = 0; self->window.drift_step > 0 && pass < DRIFT_PASSES; pass++) {
        self->window.drift = drift_fit(&self->window, &self->wanted, self->fit.at);
        fit_alone(self, self->fit.at);
    }
    if (self->model)
        model_fill(self->model, &self->window, &self->wanted, &self->fit);
}

PORTABLE void peak_fit(candidate_fit *self) {
    self->window.drift = 0;
    peak_fit_from(self, coarse_estimate(&self->window));
}

/* Skips a secondary peak if even the worst scalloping loss leaves it under the best so far. */
PORTABLE void peak_fit_best(candidate_fit *self, const peak_task *task) {
    const double between = self->window.reference->between;
    bool overwritten = false;
    peak_fit(self);
    for (uint32_t i = 0; i < task->secondary_count; i++) {
        const secondary_peak *each = &task->secondary_peaks[i];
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
PORTABLE residual_noise peak_residual(const candidate_fit *self) {
    const signal_fit *fit = &self->fit;
    peak_window window = self->window;
    residual_samples less_image = {window_indices(&window, 0, 0),
                                   window_scratch(&window, EXTENDED)};
    if (window.plan->periods == 1 && image_is_distinct(&window, fit->at.frequency)) {
        vector_copy(window_read(&window, 0, window.scratch), window.length, less_image.samples);
        image_cancel(&window, fit_filter(&window), 0, less_image.samples);
        window.left = &less_image;
    }
    residual_noise left = residual_of(&window, &self->wanted, fit->at.frequency, fit->at.delay);
    if (self->window.plan->periods > 1 && left.energy > 0 && fit->score > 0)
        left.power *= fit->power / fit->score / left.energy;
    return left;
}

PORTABLE least_shares peak_least_shares(const peak_task *task, double score) {
    const bank_plan *plan = task->window.plan;
    const double white = -expm1(-task->statistic / ((double)plan->length * plan->periods));
    return (least_shares){score >= task->threshold ? task->threshold / score : SAME_SIGNAL,
                          fmax(task->threshold, white) / score};
}

PORTABLE void peak_describe(const candidate_fit *self, double noise, peak_result *result) {
    const signal_fit *fit = &self->fit;
    peak_window as_it_came = window_as_it_came(self->window);
    as_it_came.lag = fit_nearest_lag(&self->window, fit);
    const double moved = (double)(int64_t)(as_it_came.lag - self->window.lag);
    const double fraction = fmin(fmax(fit->at.delay - moved, -0.5), 0.5);
    const double turns = fit->at.frequency * moved - fit->carrier * fraction;
    const double energy = self->window.reference->energy;
    result->estimate = (signal_estimate){.row = self->window.row,
                                         .offset = as_it_came.lag,
                                         .score = score_at(&as_it_came, fit->at.frequency),
                                         .frequency = fit->at.frequency,
                                         .fraction = fraction,
                                         .phase = fit->phase + 2 * M_PI * turns,
                                         .gain = sqrt(fit->power / energy) / self->wanted.kept,
                                         .drift = self->window.drift,
                                         .power = fit->power,
                                         .noise = noise};
    /* Otherwise it is silence, but for the filter's rounding. */
    result->is_signal = result->estimate.score > 0 && fit->score > 0;
    result->energy = result->is_signal ? fit->power / fit->score : 0;
    result->least = self->least;
}
