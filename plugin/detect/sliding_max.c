#include "plugin/detect/sliding_max.h"

#include <stdlib.h>

#include "plugin/error.h"

static candidate_lag *item(const sliding_max *self, uint32_t i) {
    return &self->items[(self->first + i) & (self->capacity - 1)];
}

static bool beats(const candidate_lag *a, const candidate_lag *b) {
    if (a->is_minor != b->is_minor)
        return b->is_minor;
    return a->score > b->score || (a->score == b->score && a->lag < b->lag);
}

static int grow(sliding_max *self) {
    const uint32_t capacity = self->capacity ? 2 * self->capacity : 32;
    candidate_lag *items = malloc(capacity * sizeof *items);
    if (!items)
        return fail_memory("the peak search");
    for (uint32_t i = 0; i < self->count; i++)
        items[i] = *item(self, i);
    free(self->items);
    *self = (sliding_max){items, capacity, 0, self->count};
    return PEAKTAG_OK;
}

int sliding_max_add(sliding_max *self, const candidate_lag *added) {
    while (self->count > 0 && beats(added, item(self, self->count - 1)))
        self->count--;
    if (self->count == self->capacity)
        TRY(grow(self));
    candidate_lag *last = item(self, self->count);
    *last = *added;
    last->beaten = self->count++ > 0;
    return PEAKTAG_OK;
}
