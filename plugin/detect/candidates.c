#include "plugin/detect/candidates.h"

#include <stdbool.h>
#include <stdlib.h>

#include "plugin/error.h"

static bool comes_before(const candidate_peak *a, const candidate_peak *b) {
    return a->index != b->index ? a->index < b->index : a->order < b->order;
}

int candidates_add(candidate_heap *self, candidate_peak added) {
    if (self->count == self->capacity) {
        const size_t capacity = self->capacity ? 2 * self->capacity : 256;
        candidate_peak *items = realloc(self->items, capacity * sizeof *items);
        if (!items)
            return fail_memory("the peaks found");
        self->items = items;
        self->capacity = capacity;
    }
    size_t hole = self->count++;
    for (; hole > 0 && comes_before(&added, &self->items[(hole - 1) / 2]); hole = (hole - 1) / 2)
        self->items[hole] = self->items[(hole - 1) / 2];
    self->items[hole] = added;
    return PEAKTAG_OK;
}

candidate_peak candidates_take(candidate_heap *self) {
    const candidate_peak first = self->items[0], last = self->items[--self->count];
    size_t hole = 0;
    for (size_t child = 1; child < self->count; hole = child, child = 2 * child + 1) {
        if (child + 1 < self->count && comes_before(&self->items[child + 1], &self->items[child]))
            child++;
        if (!comes_before(&self->items[child], &last))
            break;
        self->items[hole] = self->items[child];
    }
    self->items[hole] = last;
    return first;
}
