/* The weighed samples under a search's hits, kept until its peaks have been refined. A block whose
 * gains are all 1 has none, as the ring has its samples. */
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

/* Keeps what a job's result has for its hits. */
int whitened_blocks_take(whitened_block_list *self, const bank_plan *plan, const search_job *job,
                         const search_result *result);

/* Frees those that end by an index. */
void whitened_blocks_forget(whitened_block_list *self, uint64_t index);

/* The next after `after`, or the first if that is NULL, that has any of a channel's samples. */
const whitened_block *whitened_blocks_next(const whitened_block_list *self,
                                           const whitened_block *after, uint32_t channel,
                                           number_range indices);

/* Writes what there is of those samples over them. */
void whitened_blocks_overlay(const whitened_block_list *self, uint32_t channel,
                             number_range indices, cf32 *samples);

#endif
