/* Weighs a job's samples on the CPU, as rules/weighing.h defines it. */
#ifndef HOST_DSP_COMMON_WEIGHER_H
#define HOST_DSP_COMMON_WEIGHER_H

#include "host_dsp/common/periodograms.h"
#include "host_dsp/common/weighed_samples.h"
#include "rules/bar.h"

/* Starts with its first two fields set. */
typedef struct {
    const bank_plan *plan;
    const backend_host *host;

    /* For one job. */
    const search_job *job;
    periodogram_store *store;
    job_extent extent;
    cf32 *scratch; /* [worker] */
    float *scales; /* [periodogram][channel] */

    /* What it makes. */
    weighed_samples samples;
    float *gains;      /* [block][channel][M], where it is cut */
    block_band *bands; /* [block][channel][shape] */
} weigher;

void weigher_lay_out(weigher *self, job_limit limit, arena *from);

/* Returns false if memory runs out. */
bool weigher_run(weigher *self, const ring_pair *rings, periodogram_store stores[STORE_SIZES],
                 const search_job *job);

#endif
