/* Blanks and whitens a job's samples on the CPU, as rules/blanking.h and whitening.h define it. */
#ifndef HOST_DSP_COMMON_WHITENER_H
#define HOST_DSP_COMMON_WHITENER_H

#include "host_dsp/common/periodograms.h"
#include "host_dsp/common/whitened_samples.h"
#include "rules/cfar.h"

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

    /* Outputs. */
    whitened_samples samples;
    float *gains;       /* [block][channel][M], for the changed blocks */
    block_band *bands;  /* [block][channel][shape] */
    bool *hides_copies; /* [block][channel] */
} whitener;

void whitener_lay_out(whitener *self, job_limit limit, arena *from);

/* Returns false if memory runs out. */
bool whitener_run(whitener *self, const ring_pair *rings, periodogram_store **stores,
                  const search_job *job);

#endif
