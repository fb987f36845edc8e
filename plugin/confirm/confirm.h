/* Confirms one candidate, which gives its detections. */
#ifndef PLUGIN_CONFIRM_CONFIRM_H
#define PLUGIN_CONFIRM_CONFIRM_H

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
    const source *source;
    const search_progress *now;
    const detection_list *known;
} confirm_context;

static inline bool candidate_is_peak(const candidate_peak *found) {
    return found->bank && !found->bank->plan.best;
}

/* Most of a dwell's candidates may be ghosts, and a fit is slow. So these candidates are first
 * tested against the known signals on their own cells, without a fit. */
bool candidate_is_prescreened(const search_progress *now, const candidate_peak *found);

/* For a peak: the samples that are read, the most detections, and the work in samples. */
number_range confirm_extent(const confirm_context *from, const candidate_peak *found);
size_t confirm_most_detections(const search_progress *now, const candidate_peak *found);
uint64_t confirm_work(const candidate_peak *found);

/* `seen` starts zeroed. Returns false if memory runs out. */
bool confirm_candidate(const confirm_context *from, const candidate_peak *found, cf32 *scratch,
                       detection *seen);

#endif
