#include "plugin/detect/whitened_blocks.h"

#include <string.h>

#include "host_dsp/math/samples.h"
#include "plugin/error.h"

int whitened_blocks_take(whitened_block_list *self, const bank_plan *plan, const search_job *job,
                         const search_result *result) {
    const whitening_plan *whitening = &plan->whitening;
    const job_extent extent = job_extent_of(plan, job);
    for (size_t i = 0; i < range_count(extent.blocks) * plan->channels; i++) {
        if (!result->has_whitened_block[i])
            continue;
        const number_range part =
            block_part(whitening, &extent, extent.blocks.first + (int64_t)(i / plan->channels));
        const size_t count = range_count(part), gain_bytes = whitening->bins * sizeof(float);
        whitened_block *made = malloc(sizeof *made + count * sizeof(cf32) + gain_bytes);
        if (!made)
            return fail_memory("the peaks found");
        *made = (whitened_block){NULL, i % plan->channels, part, (float *)(made->samples + count)};
        samples_read(&result->whitened, made->channel,
                     job->origin + (uint64_t)part.first - result->whitened_shift, count,
                     made->samples);
        memcpy(made->gains, result->gains + i * whitening->bins, gain_bytes);
        *(self->first ? &self->last->next : &self->first) = made;
        self->last = made;
    }
    return PEAKTAG_OK;
}

void whitened_blocks_forget(whitened_block_list *self, uint64_t index) {
    while (self->first && (uint64_t)self->first->indices.end <= index) {
        whitened_block *passed = self->first;
        self->first = passed->next;
        free(passed);
    }
}

const whitened_block *whitened_blocks_next(const whitened_block_list *self,
                                           const whitened_block *after, uint32_t channel,
                                           number_range indices) {
    const whitened_block *each = after ? after->next : self->first;
    while (each && (each->channel != channel || each->indices.end <= indices.first ||
                    each->indices.first >= indices.end))
        each = each->next;
    return each;
}

void whitened_blocks_overlay(const whitened_block_list *self, uint32_t channel,
                             number_range indices, cf32 *samples) {
    for (const whitened_block *each = NULL;
         (each = whitened_blocks_next(self, each, channel, indices));) {
        const number_range both = range_overlap(each->indices, indices);
        memcpy(samples + (both.first - indices.first),
               each->samples + (both.first - each->indices.first),
               range_count(both) * sizeof(cf32));
    }
}
