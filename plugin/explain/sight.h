/* Looks at one find, and makes its sightings. */
#ifndef PLUGIN_EXPLAIN_SIGHT_H
#define PLUGIN_EXPLAIN_SIGHT_H

#include "plugin/detect/finds.h"
#include "plugin/detect/threshold.h"
#include "plugin/explain/sightings.h"
#include "plugin/input/source.h"

/* How far one span's searches have come. */
typedef struct {
    const span *in;
    const threshold *thresholds;
    uint64_t horizon;   /* every find before this index has been made */
    find_reach reach;   /* the most of any of their banks */
    bool several;       /* references are searched for */
    uint64_t after_tag; /* samples from a tag's on that must have come, if more will */
} search_progress;

typedef struct {
    const source *source;
    const search_progress *now;
    const sighting_list *known;
} outlook;

static inline bool find_is_peak(const find *found) {
    return found->bank && !found->bank->plan.best;
}

/* Most of a dwell's finds may be ghosts, and a fit is dear. So these are first held against the
 * known signals, on their own cells. */
bool find_is_sifted(const search_progress *now, const find *found);

/* Of a peak: the samples that are read, the most sightings that it gives, and the work in samples
 * that a thread goes through. */
number_range sight_extent(const outlook *from, const find *found);
size_t sight_most(const search_progress *now, const find *found);
uint64_t sight_work(const find *found);

/* `seen` starts zeroed. Returns false if memory runs out. */
bool sight_find(const outlook *from, const find *found, cf32 *scratch, sighting *seen);

#endif
