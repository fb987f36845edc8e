/* Weighs a job's samples on the CPU, as seam/weighing.h defines it. */
#ifndef HOST_DSP_COMMON_WEIGHER_H
#define HOST_DSP_COMMON_WEIGHER_H

#include <stdatomic.h>

#include "host_dsp/common/arena.h"
#include "host_dsp/common/periodograms.h"
#include "seam/bar.h"

/* Starts with its first two fields set. */
typedef struct {
    const bank_plan *plan;
    const backend_host *host;

    /* For one job. */
    const search_job *job;
    const ring_pair *rings;
    periodogram_store *store;
    job_extent extent;
    cf32 *scratch; /* [worker] */
    float *scales; /* [periodogram][channel] */
    atomic_bool met_non_finite;
    bool copies; /* the input to `weighed`; or else a block that is not cut is read where it lies */

    /* What it makes. */
    sample_ring weighed;
    float *gains;      /* [block][channel][M], where it is cut */
    bool *is_cut;      /* [block][channel] */
    block_band *bands; /* [block][channel][shape] */
} weigher;

void weigher_lay_out(weigher *self, job_limit limit, arena *from);

/* Returns false if memory runs out. */
bool weigher_run(weigher *self, const ring_pair *rings, periodogram_store stores[STORE_SIZES],
                 const search_job *job);

/* Reads weighed samples of the job's extent. */
void weigher_read(const weigher *self, uint32_t channel, uint64_t position, size_t count,
                  cf32 *out);
/* The same where they lie, if they are of one channel and lie together; or NULL. */
const cf32 *weigher_in_place(const weigher *self, uint64_t position, size_t count);

#endif
