#include "plugin/detect/whitened_blocks.h"

#include <string.h>

#include "host_dsp/math/samples.h"
#include "plugin/growing.h"

static int add(whitened_block_list *self, whitened_block added) {
    TRY(RESERVE(self, self->count + 1));
    const int64_t before = self->count > 0 ? self->items[self->count - 1].latest_end : 0;
    added.latest_end = max_i64(before, added.indices.end);
    self->most_overlap = max_i64(self->most_overlap, added.latest_end - added.indices.first);
    self->items[self->count++] = added;
    return PEAKTAG_OK;
}

typedef struct {
    whitened_block *blocks;
    uint32_t bins;
    uint64_t origin; /* position - index, in the result's ring */
    const search_result *result;
} copying;

/* Returns false unless the back end lends the block, and it does not wrap round. */
static bool borrow_block(const copying *all, whitened_block *own) {
    const search_result *result = all->result;
    const cf32 *samples = samples_pointer(
        &result->whitened, all->origin + (uint64_t)own->indices.first, range_count(own->indices));
    if (!samples || !result->device_whitened)
        return false;
    own->samples = samples;
    own->gains = result->gains + (size_t)own->number * all->bins;
    own->device_samples =
        (const cf32 *)result->device_whitened + (samples - (const cf32 *)result->whitened.bytes);
    own->device_gains = result->device_gains + (size_t)own->number * all->bins;
    return true;
}

static void take_block(void *context, size_t i, uint32_t worker) {
    (void)worker;
    const copying *all = context;
    whitened_block *own = &all->blocks[i];
    const size_t count = range_count(own->indices), gain_bytes = all->bins * sizeof(float);
    if (borrow_block(all, own))
        return;
    cf32 *samples = malloc(count * sizeof(cf32) + gain_bytes);
    own->samples = own->memory = samples;
    if (!samples)
        return;
    samples_read(&all->result->whitened, own->channel, all->origin + (uint64_t)own->indices.first,
                 count, samples);
    own->gains =
        memcpy(samples + count, all->result->gains + (size_t)own->number * all->bins, gain_bytes);
}

int whitened_blocks_take(whitened_block_list *self, const bank_plan *plan, const search_job *job,
                         const search_result *result, thread_pool *pool) {
    const whitening_plan *whitening = &plan->whitening;
    const job_extent extent = job_extent_of(plan, job);
    const size_t first = self->count;
    for (uint32_t i = 0; i < range_count(extent.blocks) * plan->channels; i++) {
        const int64_t block = extent.blocks.first + i / plan->channels;
        if (result->has_whitened_block[i])
            TRY(add(self, (whitened_block){i % plan->channels, i,
                                           block_part(whitening, &extent, block)}));
    }
    if (self->count == first)
        return PEAKTAG_OK;
    pool_run(pool, take_block,
             &(copying){self->items + first, whitening->bins, job->origin - result->whitened_shift,
                        result},
             self->count - first,
             result->device_whitened ? 0
                                     : (self->count - first) * (uint64_t)block_samples(whitening));
    for (size_t i = first; i < self->count; i++)
        if (!self->items[i].samples)
            return fail_memory("the peaks found");
    return PEAKTAG_OK;
}

void whitened_blocks_forget(whitened_block_list *self, uint64_t index) {
    size_t passed = 0;
    while (passed < self->count && (uint64_t)self->items[passed].indices.end <= index)
        free(self->items[passed++].memory);
    self->count -= passed;
    if (passed > 0)
        memmove(self->items, self->items + passed, self->count * sizeof *self->items);
}

void whitened_blocks_free(whitened_block_list *self) {
    whitened_blocks_forget(self, UINT64_MAX);
    free(self->items);
    *self = (whitened_block_list){0};
}
