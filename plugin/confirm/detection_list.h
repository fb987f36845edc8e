/* The detections of one span, in order, from the oldest that may interfere with a later one. */
#ifndef PLUGIN_CONFIRM_DETECTION_LIST_H
#define PLUGIN_CONFIRM_DETECTION_LIST_H

#include "plugin/confirm/detection.h"

/* Starts zeroed. */
typedef struct {
    detection *items;
    size_t count, capacity;
    size_t resolved;   /* those before this have been published, or dropped */
    uint64_t reach;    /* the furthest that any has borne on another */
    detection *memory; /* in which the items lie, with room before them */
} detection_list;

typedef struct {
    const detection *items;
    size_t count;
} detection_span;

/* All that may bear on a detection at that index. */
detection_span detections_near(const detection_list *self, uint64_t index);

/* Makes room for so many more, zeroed, after the last. */
int detections_reserve(detection_list *self, size_t more);

/* The order of the list. Detections that come in it are the quickest to merge. */
bool detection_comes_before(const detection *a, const detection *b);

/* Merges the reserved detections that have a kind. If neighbouring candidates found the same
 * signal, the one that searched further about it is kept. */
void detections_merge(detection_list *self, size_t more);

/* Frees the models of those that were to be merged. */
void detections_discard(detection_list *self, size_t more);

/* The index of the unresolved detection that follows `others` of them, or UINT64_MAX. */
static inline uint64_t detections_index_after(const detection_list *self, size_t others) {
    const size_t place = self->resolved + others;
    return place < self->count ? self->items[place].index : UINT64_MAX;
}

/* Forgets the resolved detections that cannot interfere with any from `index` on. */
void detections_forget(detection_list *self, uint64_t index);

void detections_free(detection_list *self);

#endif
