/* The sightings of one span, in order, from the oldest that a later one may still be judged by. */
#ifndef PLUGIN_CONFIRM_DETECTION_LIST_H
#define PLUGIN_CONFIRM_DETECTION_LIST_H

#include "plugin/confirm/detection.h"

/* Starts zeroed. */
typedef struct {
    detection *items;
    size_t count, capacity;
    size_t resolved; /* those before this have been published, or dropped */
} detection_list;

/* Makes room for so many more, zeroed, after the last. */
int detections_reserve(detection_list *self, size_t more);

/* Takes in those, in order of their finds, that have a kind. Neighbouring finds may both have come
 * upon one signal, and the one that saw more about it is kept. */
void detections_merge(detection_list *self, size_t more);

/* Frees the models of those that were to be merged. */
void detections_discard(detection_list *self, size_t more);

/* The index of the first that waits after so many others, or UINT64_MAX. */
static inline uint64_t detections_index_after(const detection_list *self, size_t others) {
    const size_t place = self->resolved + others;
    return place < self->count ? self->items[place].index : UINT64_MAX;
}

/* Forgets the judged ones that can bear on none from an index on. */
void detections_forget(detection_list *self, uint64_t index);

void detections_free(detection_list *self);

#endif
