/* Makes the tasks that confirm a candidate, and the detections that come of each. */
#ifndef PLUGIN_CONFIRM_TASKS_H
#define PLUGIN_CONFIRM_TASKS_H

#include "plugin/confirm/detection_list.h"
#include "plugin/detect/candidates.h"
#include "plugin/detect/threshold.h"
#include "plugin/input/source.h"

/* How far one span's searches have come. */
typedef struct {
    const span *in;
    const threshold_setting *thresholds;
    uint64_t horizon;    /* every candidate before this index has been queued */
    confirm_reach reach; /* the most of any of their banks */
    bool several;        /* more than one reference is searched for */
    uint64_t after_tag;  /* samples from a tag on that an open span must have */
} search_progress;

typedef struct {
    const ring_pair *rings;
    const search_progress *now;
    const detection_list *known;
    const signal_model *const *dwell_models; /* among those, of earlier cancellation passes */
    size_t dwell_model_count;
} confirm_context;

static inline bool candidate_is_peak(const candidate_peak *found) {
    return found->bank && !found->bank->plan.best;
}

/* The detection of a gap, a fault or a best lag, which needs no task. */
detection detection_of_notice(const candidate_peak *found);

/* Most of a dwell's candidates may be ghosts, and a fit is slow. So these candidates are first
 * tested against the known signals on their own cells, without a fit. */
bool candidate_is_prescreened(const search_progress *now, const candidate_peak *found);

/* A peak has one task, and one more for each secondary peak that is confirmed on its own. */
uint32_t tasks_count(const search_progress *now, const candidate_peak *found);
peak_task task_of(const confirm_context *from, const candidate_peak *found, uint32_t number);

/* In samples, for each of its tasks. */
uint64_t task_work(const candidate_peak *found);

/* Returns 1 if the task fails the prescreen, 0 if not, or PEAKTAG_ERROR_MEMORY. */
int task_prescreen(const confirm_context *from, const candidate_peak *found, const peak_task *task,
                   cf32 *scratch);

/* Runs the task, unless a back end has `given` its result, and fills in the detections, which start
 * zeroed. Returns false if memory runs out. */
bool task_finish(const confirm_context *from, const candidate_peak *found, const peak_task *task,
                 const peak_result *given, cf32 *scratch, detection *seen);

#endif
