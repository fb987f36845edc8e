/* Where a job's samples lie, before and after they are weighed.
 *
 * Those of a block that is cut go in a ring of the job's own. Finite cf32 samples of one channel
 * are otherwise read in the input's ring. Any others are all copied to the job's ring first. */
#ifndef HOST_DSP_COMMON_WHITENED_SAMPLES_H
#define HOST_DSP_COMMON_WHITENED_SAMPLES_H

#include <stdatomic.h>

#include "host_dsp/common/arena.h"
#include "host_dsp/math/vector.h"
#include "host_dsp/pool.h"
#include "rules/whitening.h"

typedef struct {
    const bank_plan *plan;
    sample_ring own;
    bool *is_cut; /* [block][channel] */

    /* For one job. */
    const ring_pair *rings;
    const search_job *job;
    const job_extent *extent;
    uint64_t shift; /* starts each job at the same place in `own`, which the caches then have */
    bool copies;
    atomic_bool met_non_finite;
} whitened_samples;

void whitened_lay_out(whitened_samples *self, const bank_plan *plan, whitening_room room,
                      arena *from);

void whitened_begin(whitened_samples *self, const ring_pair *rings, const search_job *job,
                    const job_extent *extent, thread_pool *pool);

/* Any threads may make the calls below at once. First, while the job is weighed, by index: */

/* The input, where it lies or else in `spare`. Once the job `has_cuts`, they may have been written
 * over its copy, so that is not used. */
const cf32 *whitened_input(whitened_samples *self, uint32_t channel, number_range wanted,
                           bool has_cuts, cf32 *spare);
/* Where a cut block's samples go; or NULL, and then whitened_write() must put them there. */
cf32 *whitened_place(const whitened_samples *self, number_range part);
void whitened_write(const whitened_samples *self, uint32_t channel, number_range part,
                    const cf32 *samples);

/* And then by position, within the job's extent: */

void whitened_read(const whitened_samples *self, uint32_t channel, uint64_t position, size_t count,
                   cf32 *out);
/* The same where they lie, if they are of one channel and lie together; or NULL. */
const cf32 *whitened_in_place(const whitened_samples *self, uint64_t position, size_t count);

#endif
