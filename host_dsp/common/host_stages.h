/* Runs the user's stages on the CPU, by each stage's `twin` function. */
#ifndef HOST_DSP_COMMON_HOST_STAGES_H
#define HOST_DSP_COMMON_HOST_STAGES_H

#include "backend/backend.h"
#include "host_dsp/math/vector.h"

typedef struct {
    cf32 *buffers[MAX_STAGES + 1]; /* each stage's history and input, and the last one's output */
} host_stages;

/* Returns false if memory runs out. Call host_stages_destroy() either way. */
bool host_stages_create(host_stages *self, const stage_chain *chain, uint32_t channels);
void host_stages_destroy(host_stages *self);
int host_stages_feed(const host_stages *self, const backend_host *host, const ring_pair *rings,
                     const stage_feed *feed);

/* Puts a job's scores, [row][run][lag], through the stages. `spare` has room for as many. */
int host_stages_score(const backend_host *host, const bank_plan *plan, const search_job *job,
                      float *scores, float *spare);

#endif
