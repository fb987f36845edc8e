/* Looks at one find, and makes its sightings. */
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
    uint64_t horizon;    /* every find before this index has been made */
    confirm_reach reach; /* the most of any of their banks */
    bool several;        /* references are searched for */
    uint64_t after_tag;  /* samples from a tag's on that must have come, if more will */
} search_progress;

typedef struct {
    const source *source;
    const search_progress *now;
    const detection_list *known;
} confirm_context;

static inline bool candidate_is_peak(const candidate_peak *found) {
    return found->bank && !found->bank->plan.best;
}

/* Most of a dwell's finds may be ghosts, and a fit is dear. So these are first held against the
 * known signals, on their own cells. */
bool candidate_is_prescreened(const search_progress *now, const candidate_peak *found);

/* Of a peak: the samples that are read, the most sightings that it gives, and the work in samples
 * that a thread goes through. */
number_range confirm_extent(const confirm_context *from, const candidate_peak *found);
size_t confirm_most_detections(const search_progress *now, const candidate_peak *found);
uint64_t confirm_work(const candidate_peak *found);

/* `seen` starts zeroed. Returns false if memory runs out. */
bool confirm_candidate(const confirm_context *from, const candidate_peak *found, cf32 *scratch,
                       detection *seen);

#endif
