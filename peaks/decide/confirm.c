#include "peaks/decide/confirm.h"

#include "peaks/decide/decide.h"
#include "peaks/decide/dwell_spread.h"

/* What can be told without a fit, which is dear. In real samples, noise passes the back end's
 * threshold often, and no other test passes a low score that white noise could give. */
PORTABLE static bool may_pass(const peak_task *task, const peak_window *window, double score) {
    const double improper = residual_improper_if_real(window, window_frequency(window));
    const bool passes = decide_passes_cfar(task, task->threshold, score, improper);
    if (window->plan->periods > 1)
        return passes && dwell_is_over_spread(task, window, score);
    const double in_white = -expm1(-task->level / (window->length - 1));
    return passes || improper == 0 || score >= MAIN_SHARE ||
           decide_passes_cfar(task, in_white, score, improper);
}

PORTABLE bool confirm_fit(const peak_task *task, cf32 *scratch, signal_model *model,
                          candidate_fit *made, residual_noise *left) {
    *made = (candidate_fit){.window = task_window(task, scratch), .model = model};
    peak_window *window = &made->window;
    window->finite = window_finite(window);
    /* A stage may have changed the score, and a perfect match may round to just under 1. */
    const double score = task->is_cfar && !window->plan->staged_names
                             ? task->score
                             : fmin(score_at(window, window_frequency(window)) * (1 + 1e-6), 1);
    if (task->is_cfar ? !may_pass(task, window, score) : score < task->threshold)
        return false;
    if (task->has_overlap) /* the noise that the threshold stood for includes the other signals */
        window->noise = 0;
    peak_fit_best(made, task);
    if (task->is_cfar || task->has_overlap)
        made->least = peak_least_shares(task, score);
    *left = peak_residual(made);
    made->is_over =
        task->is_cfar && decide_passes_cfar(task, task->threshold, score, left->improper);
    return true;
}

PORTABLE static bool confirm_form(const peak_task *task, cf32 *scratch, peak_result *result) {
    candidate_fit made;
    residual_noise left;
    if (confirm_fit(task, scratch, result->model, &made, &left) &&
        (!task->is_cfar || decide_is_burst(&made, task->level, &left)))
        peak_describe(&made, left.power, result);
    return result->is_signal;
}

/* No threshold applies to a copy. */
PORTABLE static peak_task as_copy(peak_task task) {
    task.window.whitened = NULL;
    task.threshold = 1;
    return task;
}

PORTABLE peak_task confirm_first_form(const peak_task *task) {
    return task->is_unwhitened ? as_copy(*task) : *task;
}

PORTABLE static bool may_hide_copy(const peak_task *task) {
    return !task->is_unwhitened && copies_are_possible(task->window.plan) &&
           window_is_whitened(&task->window, window_indices(&task->window, 0, 0));
}

PORTABLE static double score_of(const peak_task *task, cf32 *scratch) {
    const peak_window window = task_window(task, scratch);
    return score_at(&window, window_frequency(&window));
}

/* Whitening distorts a burst whose own band it notches, so either form may pass alone. */
PORTABLE bool confirm_other_form(const peak_task *task, cf32 *scratch, peak_task *other) {
    if (!task->is_cfar)
        return false;
    *other = task->is_unwhitened ? *task : as_copy(*task);
    other->score = may_hide_copy(task) ? score_of(other, scratch) : task->whitened_score;
    return task->is_unwhitened
               ? other->score > 0
               : other->score >= copies_least_score(task->window.plan, (float)task->statistic);
}

/* Whitening takes a filter's stopband for the quietest part of the band, and the filter's ripple
 * there then looks like a pair of echoes. So a whitened peak that the samples as they came do not
 * show gives way to a copy beside it, if that is confirmed. */
PORTABLE static void prefer_copy(const peak_task *task, cf32 *scratch, peak_result *result) {
    const double own = result->estimate.score;
    if (own > MAIN_SHARE || !may_hide_copy(task))
        return;
    peak_task copy = as_copy(*task);
    const int64_t lag = (int64_t)task->window.lag, reach = task->copy_reach;
    copy.searched = range_overlap(task->searched, (number_range){lag - reach, lag + reach + 1});
    const peak_window window = task_window(&copy, scratch);
    copy.window.lag = coarse_highest_lag(&window);
    copy.secondary_count = 0;
    copy.score = score_of(&copy, scratch);
    peak_result tried = {.model = NULL};
    if (own < MAIN_SHARE * copy.score && confirm_form(&copy, scratch, &tried))
        confirm_form(&copy, scratch, result); /* again, for its model */
}

PORTABLE void confirm_task(const peak_task *task, cf32 *scratch, peak_result *result) {
    peak_task form = confirm_first_form(task);
    if (confirm_form(&form, scratch, result))
        prefer_copy(task, scratch, result);
    else if (confirm_other_form(task, scratch, &form))
        confirm_form(&form, scratch, result);
}
