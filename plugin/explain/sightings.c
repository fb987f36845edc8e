#include "plugin/explain/sightings.h"

#include <string.h>

#include "plugin/error.h"

int sightings_reserve(sighting_list *self, size_t more) {
    if (self->count + more > self->capacity) {
        const size_t capacity = 2 * (self->count + more);
        sighting *items = realloc(self->items, capacity * sizeof *items);
        if (!items)
            return fail_memory("the peaks found");
        self->items = items;
        self->capacity = capacity;
    }
    memset(self->items + self->count, 0, more * sizeof *self->items);
    return PEAKTAG_OK;
}

static void remove_at(sighting_list *self, size_t place) {
    free(self->items[place].model);
    memmove(self->items + place, self->items + place + 1,
            (--self->count - place) * sizeof *self->items);
}

/* How far it lies from the nearer end of the lags that were searched about it. */
static int64_t depth_of(const sighting *one) {
    const int64_t index = (int64_t)one->index;
    return (int64_t)min_u64((uint64_t)(index - one->separated.first),
                            (uint64_t)(one->separated.end - 1 - index));
}

static bool is_same_signal(const sighting *a, const sighting *b) {
    return a->order == b->order && a->spacing > 0 && b->spacing > 0 && !a->is_hidden &&
           !b->is_hidden && a->model->dwell == b->model->dwell &&
           model_likeness(a->model, b->model) > SAME_SIGNAL;
}

/* Returns whether the new one is to stay. One from before the lags that it could have had may have
 * been published, however the work was timed. */
static bool prevails(sighting_list *self, const sighting *added) {
    for (size_t i = self->count; added->spacing > 0 && i-- > 0;) {
        const sighting *known = &self->items[i];
        if (!is_same_signal(known, added))
            continue;
        if ((int64_t)known->index < added->separated.first || depth_of(known) >= depth_of(added))
            return false;
        remove_at(self, i);
    }
    return true;
}

static bool comes_before(const sighting *a, const sighting *b) {
    if (a->index != b->index)
        return a->index < b->index;
    return a->order != b->order ? a->order < b->order : a->power > b->power;
}

void sightings_merge(sighting_list *self, size_t more) {
    for (size_t i = self->count, end = self->count + more; i < end; i++) {
        const sighting added = self->items[i];
        if (added.event.kind == 0 || !prevails(self, &added)) {
            free(added.model);
            continue;
        }
        size_t hole = self->count++;
        for (; hole > self->judged && comes_before(&added, &self->items[hole - 1]); hole--)
            self->items[hole] = self->items[hole - 1];
        self->items[hole] = added;
    }
}

void sightings_discard(sighting_list *self, size_t more) {
    for (size_t i = self->count; i < self->count + more; i++)
        free(self->items[i].model);
}

static bool may_bear_on(const sighting *one, uint64_t index) {
    const signal_model *model = one->model;
    return model && one->index + max_u64((uint64_t)model->length + one->spacing,
                                         (uint64_t)(model->period * model->looks) + 1) >
                        index;
}

void sightings_forget(sighting_list *self, uint64_t index) {
    size_t kept = 0;
    for (size_t i = 0; i < self->judged; i++) {
        if (may_bear_on(&self->items[i], index))
            self->items[kept++] = self->items[i];
        else
            free(self->items[i].model);
    }
    if (kept < self->judged)
        memmove(self->items + kept, self->items + self->judged,
                (self->count - self->judged) * sizeof *self->items);
    self->count -= self->judged - kept;
    self->judged = kept;
}

void sightings_free(sighting_list *self) {
    for (size_t i = 0; i < self->count; i++)
        free(self->items[i].model);
    free(self->items);
    *self = (sighting_list){0};
}
