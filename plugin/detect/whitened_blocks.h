/* The whitened samples under a search's candidates, kept until its peaks have been fitted. A block
 * that was neither filtered nor blanked is not kept, as the ring has its samples. */
#ifndef PLUGIN_DETECT_WHITENED_BLOCKS_H
#define PLUGIN_DETECT_WHITENED_BLOCKS_H

#include "host_dsp/math/vector.h"
#include "rules/whitening.h"

typedef struct whitened_block {
    struct whitened_block *next;
    uint32_t channel;
    number_range indices; /* within one block */
    float *gains;         /* that block's, which follow the samples */
    cf32 samples[];
} whitened_block;

/* Oldest first. Starts zeroed. */
typedef struct {
    whitened_block *first, *last;
} whitened_block_list;

/* Copies the blocks that a job's result has for its candidates. */
int whitened_blocks_take(whitened_block_list *self, const bank_plan *plan, const search_job *job,
                         const search_result *result);

/* Frees the blocks that end at or before `index`. */
void whitened_blocks_forget(whitened_block_list *self, uint64_t index);

/* The next block after `after` (or NULL) that overlaps those indices of a channel. */
const whitened_block *whitened_blocks_next(const whitened_block_list *self,
                                           const whitened_block *after, uint32_t channel,
                                           number_range indices);

/* Overwrites `samples` wherever a whitened block covers them. */
void whitened_blocks_overlay(const whitened_block_list *self, uint32_t channel,
                             number_range indices, cf32 *samples);

#endif
