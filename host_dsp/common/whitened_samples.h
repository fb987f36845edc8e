/* Storage for a job's samples, before and after whitening.
 *
 * Filtered or blanked blocks go in the job's own ring. Others are read straight from the input
 * ring, if it holds finite cf32 samples of one channel. Any other input is first copied whole. */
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
    bool *is_changed; /* [block][channel] */
    float *largest;   /* samples_largest_part() of each piece of an input that is read in place */

    /* For one job. */
    const ring_pair *rings;
    const search_job *job;
    const job_extent *extent;
    uint64_t shift; /* puts every job at the start of `own`, which then stays in the cache */
    bool copies;
    atomic_bool met_non_finite;
} whitened_samples;

void whitened_lay_out(whitened_samples *self, const bank_plan *plan, whitening_room room,
                      arena *from);

void whitened_begin(whitened_samples *self, const ring_pair *rings, const search_job *job,
                    const job_extent *extent, thread_pool *pool);

/* The calls below are thread-safe. During whitening, samples are addressed by index: */

/* The input, in place or else copied to `spare`. With `is_overwritten`, changed blocks may have
 * replaced the job's copy of the input, so the input ring is read again. */
const cf32 *whitened_input(whitened_samples *self, uint32_t channel, number_range wanted,
                           bool is_overwritten, cf32 *spare);
/* No sample of that input has more power. It is infinite if that is not known. */
float whitened_input_bound(const whitened_samples *self, number_range wanted);
/* Where a changed block's samples go; or NULL, and then whitened_write() must store them. */
cf32 *whitened_place(const whitened_samples *self, number_range part);
void whitened_write(const whitened_samples *self, uint32_t channel, number_range part,
                    const cf32 *samples);

/* After whitening, they are addressed by position, within the job's extent: */

void whitened_read(const whitened_samples *self, uint32_t channel, uint64_t position, size_t count,
                   cf32 *out);
/* A pointer to the samples, if there is one channel and they are contiguous; or NULL. */
const cf32 *whitened_in_place(const whitened_samples *self, uint64_t position, size_t count);

#endif
