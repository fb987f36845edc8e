/* The two back ends that run on the CPU, and what they have in common. */
#ifndef HOST_DSP_COMMON_HOST_BACKEND_H
#define HOST_DSP_COMMON_HOST_BACKEND_H

#include "host_dsp/common/cfar_estimator.h"
#include "host_dsp/common/host_stages.h"
#include "host_dsp/fft/planner.h"

extern const backend_table cpu_backend;
extern const backend_table liquid_backend;

typedef struct {
    const backend_host *host;
    ring_pair rings;
    host_stages stages;
    arena scratch; /* which all of its banks share, as they do these */
    periodogram_store periodograms[STORE_SIZES];
} host_backend;

/* Both kinds of bank start with this. */
typedef struct host_bank {
    host_backend *backend;
    const bank_plan *plan;
    void (*lay_out)(struct host_bank *self, arena *from); /* takes all that a job needs */
    job_limit limit, whitened_limit;
    whitener whitener;
    cfar_estimator cfar;

    /* For one job. */
    const search_job *job;
    bool whitens;
    atomic_bool may_have_non_finite;
    search_result result;
} host_bank;

/* Sets the bank's limits, and says what they come to. host_bank_close() follows whether or not
 * this succeeds. */
bool host_bank_open(host_bank *self, job_limit limit, job_limit whitened_limit, bank_shape *shape);
void host_bank_close(host_bank *self);

static inline job_limit host_bank_limit(const host_bank *self) {
    return self->whitens ? self->whitened_limit : self->limit;
}

/* The most frequencies that a plane of scores may have. */
static inline uint32_t host_bank_plane_bins(const host_bank *self) {
    return self->whitens ? self->plan->whitening.group_bins : self->plan->grid.count;
}

/* Lays the bank out in the back end's scratch, which grows if it must, and weighs the job's samples
 * if they are to be. */
int host_bank_begin(host_bank *self, const search_job *job);
/* Reads the samples that the job is to correlate. Any threads may call this at once. */
void host_bank_read(host_bank *self, uint32_t channel, uint64_t position, size_t count, cf32 *out);
/* The same where they lie, if they need no reading; or NULL. */
const cf32 *host_bank_in_place(const host_bank *self, uint64_t position, size_t count);
/* Among the job's fresh samples, once it has read all of its own. */
uint64_t host_bank_count_non_finite(const host_bank *self);

int host_backend_open(const backend_host *host, void **backend);
int host_backend_attach(void *backend, const ring_pair *rings, uint64_t *device_bytes);
void host_backend_close(void *backend);
int host_backend_feed(void *backend, const stage_feed *feed);
int host_backend_collect(void *bank, uint32_t slot, search_result *result);

/* Fails with a message that names the bank. */
int host_backend_out_of_memory(const host_backend *backend, const bank_plan *plan);

#endif
