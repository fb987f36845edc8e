/* The whitened samples under a search's candidates. A block that was neither filtered nor blanked
 * is not listed, as the ring has its samples. */
#ifndef PEAKS_WHITENED_LIST_H
#define PEAKS_WHITENED_LIST_H

#include "peaks/portable.h"

typedef struct {
    uint32_t channel;
    uint32_t number;      /* in its job's result */
    number_range indices; /* within one block */
    int64_t latest_end;   /* of this and all before it */
    const cf32 *samples;
    const float *gains; /* that block's */

    /* The same on the device, if its back end has lent them. Otherwise `memory` holds them. */
    const cf32 *device_samples;
    const float *device_gains;
    void *memory;
} whitened_block;

/* In the order of their jobs, which overlap. Starts zeroed. */
typedef struct {
    whitened_block *items;
    size_t count, capacity;
    int64_t most_overlap; /* the furthest that any has begun before its `latest_end` */
} whitened_block_list;

/* How many blocks at the start of the list end at or before that index. */
HOST_DEVICE size_t whitened_blocks_before(const whitened_block_list *self, int64_t index) {
    size_t low = 0, high = self->count;
    while (low < high) {
        const size_t middle = (low + high) / 2;
        if (self->items[middle].latest_end <= index)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* The next block after `after` (or NULL) that overlaps those indices of a channel. */
HOST_DEVICE const whitened_block *whitened_blocks_next(const whitened_block_list *self,
                                                       const whitened_block *after,
                                                       uint32_t channel, number_range indices) {
    for (size_t i = after ? (size_t)(after - self->items) + 1
                          : whitened_blocks_before(self, indices.first);
         i < self->count && self->items[i].latest_end - self->most_overlap < indices.end; i++) {
        const whitened_block *each = &self->items[i];
        if (each->channel == channel && each->indices.end > indices.first &&
            each->indices.first < indices.end)
            return each;
    }
    return NULL;
}

/* Overwrites `samples` wherever a whitened block covers them. */
PORTABLE_INLINE void whitened_blocks_overlay(const whitened_block_list *self, uint32_t channel,
                                             number_range indices, cf32 *samples) {
    for (const whitened_block *each = NULL;
         (each = whitened_blocks_next(self, each, channel, indices));) {
        const number_range both = range_overlap(each->indices, indices);
        vector_copy(each->samples + (both.first - each->indices.first), range_count(both),
                    samples + (both.first - indices.first));
    }
}

#endif
