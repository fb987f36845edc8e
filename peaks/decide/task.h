/* A candidate with all that is needed to confirm it, and what comes of that. */
#ifndef PEAKS_DECIDE_TASK_H
#define PEAKS_DECIDE_TASK_H

#include "peaks/fit/model.h"

enum { MOST_SECONDARY_PEAKS = 8 };

/* A local maximum near a row's highest candidate. */
typedef struct {
    uint64_t lag;
    int64_t place; /* as in a candidate_lag */
    float score;
    uint16_t bin;
} secondary_peak;

typedef struct peak_task {
    peak_window window; /* on its cell; task_window() fills in the rest */

    number_range searched; /* the lags about it that had the same threshold setting */
    uint32_t reach;        /* its signal may lie this many lags from it */
    uint32_t copy_reach;   /* and a copy that takes its place, so many */
    int64_t earliest;      /* the first index that may show its background */
    uint32_t windows;      /* that do so, before its own */

    double score;
    double threshold; /* the CFAR threshold as a score, or the fixed one */
    bool has_overlap; /* other signals of its row are to be looked for */
    bool wants_model;
    uint32_t secondary_count;
    secondary_peak secondary_peaks[MOST_SECONDARY_PEAKS - 1]; /* highest first */

    bool is_cfar;            /* the remaining fields apply only if so */
    bool is_unwhitened;      /* it may be a copy in the samples as they came */
    double whitened_score;   /* of the candidate that such a copy beat on its own lag, or 0 */
    double statistic, level; /* the least test statistic: of its bank, and of its own reference */
    const signal_model *const *known; /* signals of dwells that have been confirmed */
    size_t known_count;
} peak_task;

/* What a search has measured. A best lag has only the first five. */
typedef struct {
    uint32_t row;
    uint64_t offset;
    double score;
    double frequency; /* in cycles a sample */
    double delay;     /* of a live reference's signal, in samples */
    double fraction, phase, gain;
    double drift;        /* beyond that of its row */
    double power, noise; /* at the filter's output */
} signal_estimate;

/* The shares of its power with which a signal would still pass. They are 0 for one that is
 * reported whatever else is there. */
typedef struct {
    double as_it_is;
    double in_white; /* in white noise of the window's energy, and in proportion to that */
} least_shares;

typedef struct peak_result {
    bool is_signal; /* the remaining fields are set only if so */
    signal_estimate estimate;
    double energy; /* of its window, for each period */
    least_shares least;
    signal_model *model; /* its caller's, or NULL; each fit fills it */
} peak_result;

/* The samples that show a CFAR candidate's background: the windows before it, or its whole dwell.
 */
HOST_DEVICE number_range task_context(const peak_task *task) {
    const bank_plan *plan = task->window.plan;
    const uint64_t dwell = task->window.dwell;
    const int64_t lag = (int64_t)task->window.lag;
    if (task->is_cfar && plan->periods > 1)
        return (number_range){(int64_t)plan_period_index(plan, dwell, 0),
                              (int64_t)plan_period_index(plan, dwell, plan->periods - 1) +
                                  plan_dwell_lags(plan) + plan->length - 1};
    return (number_range){max_i64(lag - (int64_t)task->windows * plan->length, task->earliest),
                          lag};
}

HOST_DEVICE peak_window task_window(const peak_task *task, cf32 *scratch) {
    peak_window made = task->window;
    const int64_t lag = (int64_t)made.lag;
    made.lags =
        range_overlap(task->searched, (number_range){lag - task->reach, lag + task->reach + 1});
    made.context = task_context(task);
    made.noise = task->is_cfar ? task->threshold * made.plan->periods / task->statistic : 0;
    made.scratch = scratch;
    return made;
}

/* A dwell's signals are too weak to be copies, and a stage would see its scores twice. */
HOST_DEVICE bool copies_are_possible(const bank_plan *plan) {
    return plan->period_samples == 0 && !plan->staged_names;
}

/* The score from which a lag of the samples as they came may be a copy. A long reference's copy is
 * clear long before it has most of its window's energy. */
HOST_DEVICE float copies_least_score(const bank_plan *plan, float statistic) {
    const float odds = COPY_MARGIN * statistic / (float)plan->length;
    return fminf(odds / (1 + odds), plan->whitening.copy_score);
}

/* The indices that are read to confirm it. A copy that lies earlier has an earlier background. */
HOST_DEVICE number_range task_extent(const peak_task *task) {
    const peak_window window = task_window(task, NULL);
    const number_range own = window_extent(&window);
    const bool may_move = task->is_cfar && copies_are_possible(window.plan);
    const int64_t earlier = may_move ? (int64_t)window.lag - window.lags.first : 0;
    return (number_range){
        min_i64(own.first, max_i64(window.context.first - earlier, task->earliest)),
        max_i64(own.end, window.context.end)};
}

#endif
