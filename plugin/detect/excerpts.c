#include "plugin/detect/excerpts.h"

#include <string.h>

#include "host_dsp/math/samples.h"
#include "plugin/error.h"

int excerpts_take(excerpt_list *self, const bank_plan *plan, const search_job *job,
                  const search_result *result) {
    const weighing_plan *weighing = &plan->weighing;
    const job_extent extent = job_extent_of(plan, job);
    for (size_t i = 0; i < range_count(extent.blocks) * plan->channels; i++) {
        if (!result->has_excerpt[i])
            continue;
        const number_range part =
            block_part(weighing, &extent, extent.blocks.first + (int64_t)(i / plan->channels));
        const size_t count = range_count(part), gain_bytes = weighing->bins * sizeof(float);
        excerpt *made = malloc(sizeof *made + count * sizeof(cf32) + gain_bytes);
        if (!made)
            return fail_memory("the peaks found");
        *made = (excerpt){NULL, i % plan->channels, part, (float *)(made->samples + count)};
        samples_read(&result->weighed, made->channel,
                     job->origin + (uint64_t)part.first - result->weighed_shift, count,
                     made->samples);
        memcpy(made->gains, result->gains + i * weighing->bins, gain_bytes);
        *(self->first ? &self->last->next : &self->first) = made;
        self->last = made;
    }
    return PEAKTAG_OK;
}

void excerpts_forget(excerpt_list *self, uint64_t index) {
    while (self->first && (uint64_t)self->first->indices.end <= index) {
        excerpt *passed = self->first;
        self->first = passed->next;
        free(passed);
    }
}

const excerpt *excerpts_next(const excerpt_list *self, const excerpt *after, uint32_t channel,
                             number_range indices) {
    const excerpt *each = after ? after->next : self->first;
    while (each && (each->channel != channel || each->indices.end <= indices.first ||
                    each->indices.first >= indices.end))
        each = each->next;
    return each;
}

void excerpts_overlay(const excerpt_list *self, uint32_t channel, number_range indices,
                      cf32 *samples) {
    for (const excerpt *each = NULL; (each = excerpts_next(self, each, channel, indices));) {
        const number_range both = range_overlap(each->indices, indices);
        memcpy(samples + (both.first - indices.first),
               each->samples + (both.first - each->indices.first),
               range_count(both) * sizeof(cf32));
    }
}
