#include "plugin/confirm/overlap.h"

#include "host_dsp/math/energy.h"
#include "plugin/confirm/cancellation.h"
#include "plugin/fit/rescan.h"

/* A share of the strongest signal's power. Its model's error could pass for anything fainter. */
#define FAINTEST 1e-5

enum { FITS_EACH = 48 }; /* for each signal that there is room for, beyond one round after each */

typedef struct {
    candidate_fit seen;
    double needed;  /* the power with which it passed */
    bool is_hidden; /* it is cancelled, but is not reported */
} component;

typedef struct {
    residual_samples left;
    component *all;
    uint32_t count;
    int64_t fits_left;
    cf32 *room;
    const candidate_peak *found;
    double threshold;
} separation;

/* Fits a signal again, on the lag that it has moved to, with all the others cancelled. */
static void refit(separation *self, candidate_fit *one) {
    model_add(one->model, &self->left, 1);
    const uint64_t lag = fit_nearest_lag(&one->window, &one->fit);
    const fit_point from = {one->fit.at.delay - (double)(int64_t)(lag - one->window.lag),
                            one->fit.at.frequency};
    one->window.lag = lag;
    peak_fit_from(one, from);
}

/* Fitting each in turn converges on the joint fit. It is there when a pass changes the residual by
 * less than a quarter of one sample's energy. */
static int refit_all(cancellation *loop) {
    separation *self = loop->signals;
    const size_t samples = range_count(self->left.indices);
    const double before = energy_of(self->left.samples, samples);
    for (component *each = self->all; each < self->all + self->count; each++) {
        refit(self, &each->seen);
        model_add(each->seen.model, &self->left, -1);
    }
    self->fits_left -= self->count;
    const double energy = energy_of(self->left.samples, samples);
    loop->has_converged =
        !(fabs(before - energy) > energy / (double)samples / 4) || self->fits_left <= 0;
    return PEAKTAG_OK;
}

static double faintest_of(const separation *self) {
    double faintest = 0;
    for (const component *each = self->all; each < self->all + self->count; each++)
        faintest = fmax(faintest, each->seen.fit.power * FAINTEST);
    return faintest;
}

/* Also sets the share of its power that the signal needs. With noise estimated from F degrees of
 * freedom, the test statistic is a beta variable, as in rules/cfar.h. */
static bool passes(const separation *self, candidate_fit *next, residual_noise noise) {
    const peak_window *window = &next->window;
    const bank_plan *plan = &window->bank->plan;
    next->least = (least_shares){self->threshold / next->fit.score, INFINITY};
    if (!self->found->is_cfar)
        return next->fit.score >= self->threshold;
    const double needed = self->found->statistic +
                          plan->whitening.bands[window->row % plan->references].log_extra_cells;
    const double freedom = fmax(noise.freedom - 1, 1), scale = freedom + (plan->periods - 1) / 2.0;
    const double odds = plan->periods * next->fit.power / (freedom * noise.power + 1e-300);
    next->least.as_it_is = expm1(needed / scale) / odds;
    return peak_clears(next, scale * log1p(odds), needed, noise.improper);
}

/* Returns whether there was another signal, which it has then cancelled. */
static bool find_next(separation *self, component *next) {
    candidate_fit *seen = &next->seen;
    rescan(&seen->window, self->room);
    peak_fit(seen);
    if (!(seen->fit.power > faintest_of(self)))
        return false;
    const residual_noise noise = peak_residual(seen);
    if (!passes(self, seen, noise))
        return false;
    next->needed = seen->fit.power * seen->least.as_it_is;
    next->is_hidden = self->found->is_cfar && peak_is_partial(seen, noise.power);
    model_add(seen->model, &self->left, -1);
    return true;
}

/* A poor fit's residual would pass for a signal, so this waits for the fits to converge. */
static int add_one(cancellation *loop) {
    separation *self = loop->signals;
    const peak_window *first = &self->all->seen.window;
    if (!loop->has_converged || self->count == overlap_most_detections(first->bank))
        return PEAKTAG_OK;
    component *next = &self->all[self->count];
    *next = (component){.seen = {*first, .model = model_allocate(first->bank)}};
    if (!next->seen.model)
        return PEAKTAG_ERROR_MEMORY;
    loop->has_added = find_next(self, next);
    if (loop->has_added)
        self->count++;
    else
        free(next->seen.model);
    return PEAKTAG_OK;
}

/* A fractional period shifts each window by part of a sample, which one model cannot follow. That
 * leaves up to `left_on_flanks` of a signal on the flanks of its peak. */
static bool is_part_of(const candidate_fit *weak, const candidate_fit *strong) {
    const double period = weak->model->period_samples + weak->model->slip;
    const double left_on_flanks = 0.1, flank = 0.02;
    const bool wanders =
        period != floor(period) && weak->fit.power < left_on_flanks * strong->fit.power;
    return weak->fit.power < strong->fit.power &&
           model_correlation(strong->model, weak->model) > (wanders ? flank : SAME_SIGNAL);
}

/* The joint fit may have shown it to be a side lobe, or a part of a stronger one's peak. */
static bool stands(const separation *self, const component *one) {
    const double power = one->seen.fit.power;
    for (const component *each = self->all; each < self->all + self->count; each++)
        if (is_part_of(&one->seen, &each->seen))
            return false;
    return !one->is_hidden && power >= one->needed && power > faintest_of(self);
}

static void describe_all(separation *self, detection *seen) {
    for (uint32_t i = 0; i < self->count; i++) {
        candidate_fit *one = &self->all[i].seen;
        refit(self, one);
        one->least.as_it_is = fmin(self->all[i].needed / one->fit.power, 1);
        peak_describe(one, peak_residual(one).power, &seen[i]);
        seen[i].separated = one->window.lags;
        seen[i].is_hidden = !stands(self, &self->all[i]);
        model_add(one->model, &self->left, -1);
    }
}

bool overlap_separate(const candidate_fit *first, const candidate_peak *found, double threshold,
                      detection *seen) {
    const bank *of = first->window.bank;
    const number_range extent = window_extent(&first->window);
    separation self = {{extent, vector_allocate(range_count(extent), sizeof(cf32))},
                       vector_allocate(overlap_most_detections(of), sizeof(component)),
                       .fits_left = (int64_t)FITS_EACH * overlap_most_detections(of),
                       vector_allocate(rescan_room(of), sizeof(cf32)),
                       found,
                       threshold};
    bool whole = self.left.samples && self.all && self.room;
    if (whole) {
        self.all[self.count++] = (component){*first, first->fit.power * first->least.as_it_is};
        self.all->seen.window.left = &self.left;
        window_copy(&first->window, extent, self.left.samples);
        model_add(first->model, &self.left, -1);
        whole = cancellation_run(&(cancellation){add_one, refit_all, &self}) == PEAKTAG_OK;
    }
    if (whole)
        describe_all(&self, seen);
    for (uint32_t i = 0; i < self.count; i++)
        seen[i].model = self.all[i].seen.model;
    free(self.room);
    free(self.all);
    free(self.left.samples);
    return whole;
}
