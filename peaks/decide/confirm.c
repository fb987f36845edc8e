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

/* No threshold applies to a copy. */
PORTABLE static peak_task as_copy(peak_task task) {
    task.window.whitened = NULL;
    task.threshold = 1;
    return task;
}

PORTABLE static double score_of(const peak_task *task, cf32 *scratch) {
    const peak_window window = task_window(task, scratch);
    return score_at(&window, window_frequency(&window));
}

/* The highest lag that may take a copy's place. */
PORTABLE static peak_task highest_beside(peak_task copy, cf32 *scratch) {
    const int64_t lag = (int64_t)copy.window.lag;
    const int64_t reach = (int64_t)min_u64(copy.copy_reach, copy.reach);
    copy.searched = range_overlap(copy.searched, (number_range){lag - reach, lag + reach + 1});
    const peak_window window = task_window(&copy, scratch);
    copy.window.lag = coarse_highest_lag(&window);
    copy.secondary_count = 0;
    copy.score = score_of(&copy, scratch);
    return copy;
}

/* Whitening distorts a burst whose own band it notches, so either form may pass alone. It also
 * takes a filter's stopband for the quietest part of the band, and the filter's ripple there then
 * looks like a pair of echoes. So a far higher lag of the samples as they came is judged first. */
PORTABLE uint32_t confirm_forms(const peak_task *task, cf32 *scratch, peak_task forms[MOST_FORMS]) {
    const peak_window *window = &task->window;
    forms[0] = forms[1] = *task;
    if (task->is_unwhitened) {
        forms[0] = as_copy(*task);
        forms[1].score = task->whitened_score;
        return task->whitened_score > 0 ? 2 : 1;
    }
    if (!copies_are_possible(window->plan) ||
        !window_is_whitened(window, window_indices(window, 0, 0)))
        return 1;
    peak_task copy = as_copy(*task);
    const double own = copy.score = score_of(&copy, scratch);
    const peak_task beside = own < MAIN_SHARE ? highest_beside(copy, scratch) : copy;
    const bool moves = own < MAIN_SHARE * beside.score;
    if (!moves && own < copies_least_score(window->plan, (float)task->statistic))
        return 1;
    /* A steady carrier alone scores the reference's own share in one line. */
    const double line = 1 - share_beside_line(window->reference->spectrum.exact_freedom, false);
    forms[moves || task->score < MAIN_SHARE * (own - line) ? 0 : 1] = moves ? beside : copy;
    return 2;
}

PORTABLE void confirm_task(const peak_task *task, cf32 *scratch, peak_result *result) {
    peak_task forms[MOST_FORMS];
    const uint32_t count = confirm_forms(task, scratch, forms);
    for (const peak_task *form = forms; form < forms + count && !result->is_signal; form++) {
        candidate_fit made;
        residual_noise left;
        if (confirm_fit(form, scratch, result->model, &made, &left) &&
            (!form->is_cfar || decide_is_burst(&made, form->level, &left)))
            peak_describe(&made, left.power, result);
    }
}
