#include "plugin/detect/candidates.h"

#include <stdbool.h>
#include <stdlib.h>

#include "plugin/error.h"

static bool comes_before(heap_entry a, heap_entry b) {
    return a.index != b.index ? a.index < b.index : a.order < b.order;
}

static int grow(candidate_heap *self) {
    const size_t capacity = self->capacity ? 2 * self->capacity : 256;
    candidate_peak *items = realloc(self->items, capacity * sizeof *items);
    self->items = items ? items : self->items;
    heap_entry *entries = items ? realloc(self->entries, capacity * sizeof *entries) : NULL;
    if (!entries)
        return fail_memory("the peaks found");
    for (self->entries = entries; self->capacity < capacity; self->capacity++)
        entries[self->capacity].place = self->capacity;
    return PEAKTAG_OK;
}

int candidates_add(candidate_heap *self, candidate_peak added) {
    if (self->count == self->capacity)
        TRY(grow(self));
    heap_entry *heap = self->entries;
    size_t hole = self->count++;
    const heap_entry own = {added.index, added.order, heap[hole].place};
    self->items[own.place] = added;
    for (; hole > 0 && comes_before(own, heap[(hole - 1) / 2]); hole = (hole - 1) / 2)
        heap[hole] = heap[(hole - 1) / 2];
    heap[hole] = own;
    return PEAKTAG_OK;
}

candidate_peak candidates_take(candidate_heap *self) {
    heap_entry *heap = self->entries;
    const heap_entry first = heap[0], last = heap[--self->count];
    size_t hole = 0;
    for (size_t child = 1; child < self->count; hole = child, child = 2 * child + 1) {
        child += child + 1 < self->count && comes_before(heap[child + 1], heap[child]);
        if (!comes_before(heap[child], last))
            break;
        heap[hole] = heap[child];
    }
    heap[hole] = last;
    heap[self->count] = first;
    return self->items[first.place];
}

void candidates_free(candidate_heap *self) {
    free(self->items);
    free(self->entries);
    *self = (candidate_heap){0};
}
