/* Runs the user's stages on the CPU, by their twins. */
#ifndef HOST_DSP_TWINS_H
#define HOST_DSP_TWINS_H

#include "host_dsp/vector.h"
#include "seam/backend.h"

typedef struct {
    cf32 *buffers[MAX_STAGES + 1]; /* each stage's history and input, and the last one's output */
} sample_twins;

/* Returns false if memory runs out. sample_twins_destroy() follows either way. */
bool sample_twins_create(sample_twins *self, const stage_chain *chain, uint32_t channels);
void sample_twins_destroy(sample_twins *self);
int sample_twins_feed(const sample_twins *self, const backend_host *host, const ring_pair *rings,
                      const stage_feed *feed);

/* Puts a job's scores, [row][run][lag], through the stages. `spare` has room for as many. */
int score_twins_run(const backend_host *host, const bank_plan *plan, const search_job *job,
                    float *scores, float *spare);

#endif
