/* What the two back ends that run on the CPU have in common. */
#ifndef HOST_DSP_COMMON_HOST_BACKEND_H
#define HOST_DSP_COMMON_HOST_BACKEND_H

#include "host_dsp/common/cfar_estimator.h"
#include "host_dsp/common/host_stages.h"

extern const backend_table cpu_backend, liquid_backend;
extern const channeliser_table host_channels;
extern const cross_table host_cross;

typedef struct {
    const backend_host *host;
    ring_pair rings;
    host_stages stages;
    arena scratch; /* shared by all banks, as are the periodograms */
    periodogram_store *periodograms;
} host_backend;

/* The first member of both back ends' banks. */
typedef struct host_bank {
    host_backend *backend;
    const bank_plan *plan;
    void (*lay_out)(struct host_bank *self, arena *from); /* allocates a job's arrays */
    job_limit limits[2];                                  /* [whitens] */
    whitener whitener;
    cfar_estimator cfar;

    /* For one job. */
    const search_job *job;
    bool whitens;
    atomic_bool may_have_non_finite;
    search_result result;
} host_bank;

/* Sets the bank's job limits and fills in `shape`. Call host_bank_close() even if this fails. */
bool host_bank_open(host_bank *self, job_limit limit, job_limit whitened_limit, bank_shape *shape);
void host_bank_close(host_bank *self);

/* The most frequencies that a plane of scores may have. */
static inline uint32_t host_bank_plane_bins(const host_bank *self) {
    return self->whitens ? self->plan->whitening.group_bins : self->plan->grid.count;
}

/* Allocates the job's arrays in the back end's scratch, which grows as needed, and whitens the
 * samples of a CFAR job. */
int host_bank_begin(host_bank *self, const search_job *job);
/* Reads the samples that the job correlates. Thread-safe. */
void host_bank_read(host_bank *self, uint32_t channel, uint64_t position, size_t count, cf32 *out);
/* A pointer to those samples, or NULL if they have to be copied with host_bank_read(). */
const cf32 *host_bank_in_place(const host_bank *self, uint64_t position, size_t count);

int host_backend_open(const backend_host *host, void **backend);
int host_backend_attach(void *backend, const ring_pair *rings, uint64_t *device_bytes);
void host_backend_close(void *backend);
int host_backend_feed(void *backend, const stage_feed *feed);
int host_backend_collect(void *bank, uint32_t slot, search_result *result);

/* Fails with a message that names the bank. */
int host_backend_out_of_memory(const host_backend *backend, const bank_plan *plan);

#endif
