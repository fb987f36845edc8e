/* The sightings of one span, in order, from the oldest that a later one may still be judged by. */
#ifndef PLUGIN_EXPLAIN_SIGHTINGS_H
#define PLUGIN_EXPLAIN_SIGHTINGS_H

#include "plugin/explain/sighting.h"

/* Starts zeroed. */
typedef struct {
    sighting *items;
    size_t count, capacity;
    size_t judged; /* those before this have been published, or dropped */
} sighting_list;

/* Makes room for so many more, zeroed, after the last. */
int sightings_reserve(sighting_list *self, size_t more);

/* Takes in those, in order of their finds, that have a kind. Neighbouring finds may both have come
 * upon one signal, and the one that saw more about it is kept. */
void sightings_merge(sighting_list *self, size_t more);

/* Frees the models of those that were to be merged. */
void sightings_discard(sighting_list *self, size_t more);

/* The index of the first that waits after so many others, or UINT64_MAX. */
static inline uint64_t sightings_index_after(const sighting_list *self, size_t others) {
    const size_t place = self->judged + others;
    return place < self->count ? self->items[place].index : UINT64_MAX;
}

/* Forgets the judged ones that can bear on none from an index on. */
void sightings_forget(sighting_list *self, uint64_t index);

void sightings_free(sighting_list *self);

#endif
