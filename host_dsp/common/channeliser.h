/* rules/channeliser.h on the CPU. */
#ifndef HOST_DSP_COMMON_CHANNELISER_H
#define HOST_DSP_COMMON_CHANNELISER_H

#include "host_dsp/fft/transform.h"
#include "rules/channeliser.h"

typedef struct {
    const channeliser_plan *plan;
    transform forward, inverse;
    pruned_bin *bins; /* all that the channels take; or NULL, where a whole FFT is quicker */
    size_t bin_count;
    cf32 *scratch;
    size_t scratch_each; /* values for each worker */
} channeliser;

/* Where the channels go. */
typedef struct {
    const sample_ring *ring; /* of cf32 */
    uint64_t origin;
    uint64_t apart; /* if not 0, the ring has one channel, and rows lie so many positions apart */
} channeliser_target;

/* Fills in a plan's response, from its passband and its rate. */
void channeliser_design(channeliser_plan *plan);

/* The plan outlives it. channeliser_destroy() follows whether or not this succeeds. */
bool channeliser_create(channeliser *self, const channeliser_plan *plan, const backend_host *host,
                        uint32_t workers);
void channeliser_destroy(channeliser *self);

/* Makes the job's new indices, on the caller's thread if there is no pool. Returns whether it read
 * any sample that was not finite. */
bool channeliser_run(const channeliser *self, const ring_pair *from, const channeliser_job *job,
                     channeliser_target to, struct thread_pool *pool);

#endif
