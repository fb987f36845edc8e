/* Keeps the whitened samples under a search's candidates, until its peaks have been fitted. */
#ifndef PLUGIN_DETECT_WHITENED_BLOCKS_H
#define PLUGIN_DETECT_WHITENED_BLOCKS_H

#include "host_dsp/pool.h"
#include "peaks/whitened_list.h"

/* Copies or borrows the blocks that a job's result has for its candidates. */
int whitened_blocks_take(whitened_block_list *self, const bank_plan *plan, const search_job *job,
                         const search_result *result, thread_pool *pool);

/* Frees the oldest blocks, as far as they end at or before `index`. */
void whitened_blocks_forget(whitened_block_list *self, uint64_t index);

/* Leaves it zeroed. */
void whitened_blocks_free(whitened_block_list *self);

#endif
