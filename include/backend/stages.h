/* The user's stages, as the core hands them to a back end. */
#ifndef BACKEND_STAGES_H
#define BACKEND_STAGES_H

#include "backend/job.h"
#include "peaktag/cuda.h"

enum { MAX_STAGES = 16 };

typedef struct {
    const char *name;
    peaktag_stage calls;
} user_stage;

/* The stages of one kind, in order. */
typedef struct {
    user_stage items[MAX_STAGES];
    uint32_t count;
    uint64_t history, delay; /* of them all */
} stage_chain;

/* Input for the stages on samples. It does not wrap round the ring, though its output may. All but
 * the first `skip` outputs go to the searched ring, at their input's position less the delay. */
typedef struct {
    uint64_t position, index;
    uint64_t stretch; /* the position at which its stretch began */
    uint32_t count, skip;
    bool silent;  /* zeros after a stretch's end, which push its last samples out */
    bool restart; /* what came before is to read as 0 */
} stage_feed;

/* Long enough to hide a GPU's launches, and short enough for its cache. */
static inline uint32_t stage_feed_limit(uint32_t channels) {
    return (1U << 18) / channels;
}

/* The block that stage `number` gets for a feed, with no stream and no arrays yet. */
static inline peaktag_block stage_samples_block(const stage_chain *chain, uint32_t number,
                                                const stage_feed *feed, uint32_t channels) {
    peaktag_block block = {
        sizeof block,  NULL, NULL, NULL, feed->count, (int64_t)feed->index, channels,
        feed->restart, 0,    NULL, 0};
    for (uint32_t i = 0; i < number; i++)
        block.index -= chain->items[i].calls.delay;
    return block;
}

/* The block that a stage gets for one run of a job, whose scores are [row][run][lag]. */
static inline peaktag_block stage_scores_block(const bank_plan *plan, const search_job *job,
                                               uint32_t run, const float *in, float *out) {
    const size_t place = (size_t)run * job->lags;
    const peaktag_block block = {sizeof block,
                                 NULL,
                                 in + place,
                                 out + place,
                                 job->lags,
                                 (int64_t)(job_period_position(plan, job, run, 0) - job->origin),
                                 plan->channels,
                                 0,
                                 plan->references,
                                 plan->staged_names,
                                 (size_t)job->runs * job->lags};
    return block;
}

#endif
