/* Weighs a job's samples on the CPU, as seam/weighing.h defines it. */
#ifndef HOST_DSP_COMMON_WEIGHER_H
#define HOST_DSP_COMMON_WEIGHER_H

#include <stdatomic.h>

#include "host_dsp/common/arena.h"
#include "host_dsp/fft/transform.h"
#include "seam/bar.h"

/* The newest periodograms of one size, which later jobs and other banks would make again; and
 * what else goes with that size. */
typedef struct {
    float *powers;       /* [number % slots][channel][M] */
    uint64_t *positions; /* [number % slots]: of its first sample */
    size_t slots;
    transform fft;
    cf32 *turns; /* as the filter wants them */
} periodogram_store;

enum { STORE_SIZES = 4 }; /* M is one of four powers of two in a row */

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

/* Its weighed samples where they lie, if they are of one channel and do not wrap round; or NULL. */
static inline const cf32 *weigher_in_place(const weigher *self, uint64_t position, size_t count) {
    const bool straight =
        self->plan->channels == 1 && ring_straight(&self->weighed, position, count) == count;
    return straight ? (const cf32 *)ring_at(&self->weighed, position) : NULL;
}

void periodogram_stores_free(periodogram_store stores[STORE_SIZES]);

#endif
