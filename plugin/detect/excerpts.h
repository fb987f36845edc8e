/* The weighed samples under a search's hits, kept until its peaks have been refined. A block whose
 * gains are all 1 has none, as the ring has its samples. */
#ifndef PLUGIN_DETECT_EXCERPTS_H
#define PLUGIN_DETECT_EXCERPTS_H

#include "host_dsp/math/vector.h"
#include "rules/weighing.h"

typedef struct excerpt {
    struct excerpt *next;
    uint32_t channel;
    number_range indices; /* within one block */
    float *gains;         /* that block's, which follow the samples */
    cf32 samples[];
} excerpt;

/* Oldest first. Starts zeroed. */
typedef struct {
    excerpt *first, *last;
} excerpt_list;

/* Keeps what a job's result has for its hits. */
int excerpts_take(excerpt_list *self, const bank_plan *plan, const search_job *job,
                  const search_result *result);

/* Frees those that end by an index. */
void excerpts_forget(excerpt_list *self, uint64_t index);

/* The next after `after`, or the first if that is NULL, that has any of a channel's samples. */
const excerpt *excerpts_next(const excerpt_list *self, const excerpt *after, uint32_t channel,
                             number_range indices);

/* Writes what there is of those samples over them. */
void excerpts_overlay(const excerpt_list *self, uint32_t channel, number_range indices,
                      cf32 *samples);

#endif
