#include "plugin/confirm/overlap.h"

#include "host_dsp/math/energy.h"
#include "peaks/decide/confirm.h"
#include "peaks/decide/decide.h"
#include "plugin/confirm/cancellation.h"
#include "plugin/confirm/rescan.h"

enum { FITS_EACH = 128 }; /* for each signal that is found, beyond one round after each */

/* The search ends after this many partial matches, so that it costs by the signals that it finds.
 */
enum { MOST_PARTIAL = 4 };

typedef struct {
    candidate_fit seen;
    double needed; /* the power with which it passed */
} component;

typedef struct {
    residual_samples left;
    component *all;
    uint32_t count;
    int64_t fits_left;
    cf32 *room;
    const bank *bank;
    const peak_task *task;
    number_range partial[MOST_PARTIAL]; /* the lags of partial matches */
    size_t partial_count;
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

/* Fitting each in turn converges on the joint fit. It is there when a pass lowers the residual by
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
    loop->has_converged = !(before - energy > energy / (double)samples / 4) || self->fits_left <= 0;
    return PEAKTAG_OK;
}

static double faintest_of(const separation *self) {
    double faintest = 0;
    for (const component *each = self->all; each < self->all + self->count; each++)
        faintest = fmax(faintest, each->seen.fit.power * FAINTEST);
    return faintest;
}

/* The first question, against its own residual. Also sets the share of its power that it needs. */
static bool passes(const separation *self, candidate_fit *next, const residual_noise *left) {
    next->least = (least_shares){self->task->threshold / next->fit.score, INFINITY};
    if (!self->task->is_cfar)
        return next->fit.score >= self->task->threshold;
    const peak_window *window = &next->window;
    const double freedom =
        window->reference->spectrum.exact_freedom * (window->plan->periods > 1 ? 2 : 1);
    next->least.as_it_is = left->power / next->fit.power *
                           decide_least_ratio(next, self->task->level, freedom - 1, left->improper);
    return next->is_over = next->least.as_it_is <= 1;
}

/* A partial match must not be cancelled. Several copies on nearby frequencies would add up to its
 * shape, and each would then look whole. */
static bool is_whole(const peak_task *task, const candidate_fit *one, const residual_noise *left) {
    return !task->is_cfar || one->window.plan->periods > 1 || decide_is_uniform(one, left) ||
           decide_is_burst(one, task->level, left);
}

/* Returns whether there was another signal, which it has then cancelled. */
static bool find_next(separation *self, component *next) {
    candidate_fit *seen = &next->seen;
    const int64_t lobe =
        (int64_t)ceil(2 * seen->window.length / seen->window.reference->spectrum.smooth_freedom);
    while (self->partial_count < MOST_PARTIAL) {
        rescan(&seen->window, self->room, self->partial, self->partial_count);
        peak_fit(seen);
        if (!(seen->fit.power > faintest_of(self)))
            return false;
        const residual_noise left = peak_residual(seen);
        if (!passes(self, seen, &left))
            return false;
        if (is_whole(self->task, seen, &left)) {
            next->needed = seen->fit.power * seen->least.as_it_is;
            model_add(seen->model, &self->left, -1);
            return true;
        }
        const int64_t lag = (int64_t)seen->window.lag;
        self->partial[self->partial_count++] = (number_range){lag - lobe, lag + lobe + 1};
    }
    return false;
}

/* A poor fit's residual would pass for a signal, so this waits for the fits to converge. */
static int add_one(cancellation *loop) {
    separation *self = loop->signals;
    const peak_window *first = &self->all->seen.window;
    if (!loop->has_converged || self->count == overlap_most_detections(self->bank))
        return PEAKTAG_OK;
    component *next = &self->all[self->count];
    *next = (component){.seen = {*first, .model = model_allocate(first)}};
    if (!next->seen.model)
        return PEAKTAG_ERROR_MEMORY;
    loop->has_added = find_next(self, next);
    if (!loop->has_added) {
        free(next->seen.model);
        return PEAKTAG_OK;
    }
    self->count++;
    self->fits_left += FITS_EACH;
    return PEAKTAG_OK;
}

/* A fractional period shifts each window by part of a sample, which one model cannot follow. That
 * leaves up to MISFIT of a signal on the flanks of its peak, down to BAND_EDGE. */
static bool is_part_of(const candidate_fit *weak, const candidate_fit *strong) {
    const double period = weak->model->period_samples + weak->model->slip;
    const bool wanders = period != floor(period) && weak->fit.power < MISFIT * strong->fit.power;
    return weak->fit.power < strong->fit.power &&
           model_correlation(strong->model, weak->model) > (wanders ? BAND_EDGE : SAME_SIGNAL);
}

/* The joint fit may have shown it to be a side lobe, or a part of a stronger one's peak. One at the
 * very edge of the candidate's reach may be the flank of a signal beyond it. */
static bool stands(const separation *self, const component *one) {
    const double power = one->seen.fit.power;
    for (const component *each = self->all; each < self->all + self->count; each++)
        if (is_part_of(&one->seen, &each->seen))
            return false;
    const int64_t apart = llabs((int64_t)(one->seen.window.lag - self->task->window.lag));
    return power >= one->needed && power > faintest_of(self) && apart < self->bank->reach;
}

static void describe_all(separation *self, detection *seen) {
    for (uint32_t i = 0; i < self->count; i++) {
        candidate_fit *one = &self->all[i].seen;
        refit(self, one);
        one->least.as_it_is = fmin(self->all[i].needed / one->fit.power, 1);
        const residual_noise left = peak_residual(one);
        const bool is_burst =
            !self->task->is_cfar || decide_is_burst(one, self->task->level, &left);
        peak_result result = {0};
        peak_describe(one, left.power, &result);
        detection_of_result(&seen[i], self->bank, &result);
        seen[i].separated = one->window.lags;
        seen[i].is_hidden = !is_burst || !stands(self, &self->all[i]);
        model_add(one->model, &self->left, -1);
    }
}

static bool separate(const bank *of, const peak_task *task, const candidate_fit *first,
                     detection *seen) {
    const number_range extent = window_extent(&first->window);
    separation self = {{extent, vector_allocate(range_count(extent), sizeof(cf32))},
                       vector_allocate(overlap_most_detections(of), sizeof(component)),
                       .fits_left = FITS_EACH,
                       vector_allocate(rescan_room(&first->window), sizeof(cf32)),
                       of,
                       task};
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

static bool confirm_form(const bank *of, const peak_task *task, cf32 *scratch, detection *seen) {
    seen->model = model_allocate(&task->window);
    candidate_fit first;
    residual_noise left;
    return seen->model && (!confirm_fit(task, scratch, seen->model, &first, &left) ||
                           !is_whole(task, &first, &left) || separate(of, task, &first, seen));
}

bool overlap_confirm(const bank *of, const peak_task *task, cf32 *scratch, detection *seen) {
    peak_task forms[MOST_FORMS];
    const uint32_t count = confirm_forms(task, scratch, forms);
    if (!confirm_form(of, &forms[0], scratch, seen))
        return false;
    if (count == 1 || (seen->event.kind == PEAKTAG_EVENT_PEAK && !seen->is_hidden))
        return true;
    for (uint32_t i = 0; i < overlap_most_detections(of); i++) {
        free(seen[i].model);
        seen[i] = (detection){0};
    }
    return confirm_form(of, &forms[1], scratch, seen);
}
