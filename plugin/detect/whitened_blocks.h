/* The whitened samples under a search's candidates, kept until its peaks have been fitted. A block
 * that was neither filtered nor blanked is not kept, as the ring has its samples. */
#ifndef PLUGIN_DETECT_WHITENED_BLOCKS_H
#define PLUGIN_DETECT_WHITENED_BLOCKS_H

#include "host_dsp/math/vector.h"
#include "host_dsp/pool.h"
#include "rules/whitening.h"

typedef struct {
    uint32_t channel;
    uint32_t number;      /* in its job's result */
    number_range indices; /* within one block */
    int64_t latest_end;   /* of this and all before it */
    cf32 *samples;        /* which it owns */
    float *gains;         /* that block's, which follow the samples */
} whitened_block;

/* In the order of their jobs, which overlap. Starts zeroed. */
typedef struct {
    whitened_block *items;
    size_t count, capacity;
    int64_t most_overlap; /* the furthest that any has begun before its `latest_end` */
} whitened_block_list;

/* Copies the blocks that a job's result has for its candidates. */
int whitened_blocks_take(whitened_block_list *self, const bank_plan *plan, const search_job *job,
                         const search_result *result, thread_pool *pool);

/* Frees the oldest blocks, as far as they end at or before `index`. */
void whitened_blocks_forget(whitened_block_list *self, uint64_t index);

/* Leaves it zeroed. */
void whitened_blocks_free(whitened_block_list *self);

/* The next block after `after` (or NULL) that overlaps those indices of a channel. */
const whitened_block *whitened_blocks_next(const whitened_block_list *self,
                                           const whitened_block *after, uint32_t channel,
                                           number_range indices);

/* Overwrites `samples` wherever a whitened block covers them. */
void whitened_blocks_overlay(const whitened_block_list *self, uint32_t channel,
                             number_range indices, cf32 *samples);

#endif
