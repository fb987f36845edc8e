/* The two back ends that run on the CPU, and what they have in common. */
#ifndef HOST_DSP_COMMON_HOST_BACKEND_H
#define HOST_DSP_COMMON_HOST_BACKEND_H

#include "host_dsp/common/host_stages.h"

extern const backend_table cpu_backend;
extern const backend_table liquid_backend;

typedef struct {
    const backend_host *host;
    ring_pair rings;
    host_stages stages;
} host_backend;

/* Both kinds of bank start with this. */
typedef struct {
    const host_backend *backend;
    const bank_plan *plan;
    search_result result;
} host_bank;

int host_backend_open(const backend_host *host, void **backend);
int host_backend_attach(void *backend, const ring_pair *rings, uint64_t *device_bytes);
void host_backend_close(void *backend);
int host_backend_feed(void *backend, const stage_feed *feed);
int host_backend_collect(void *bank, uint32_t slot, search_result *result);

/* Fails with a message that names the bank. */
int host_backend_out_of_memory(const host_backend *backend, const bank_plan *plan);

/* Making or destroying an FFTW plan or a liquid-dsp filter happens between these two. */
void planner_lock(const backend_host *host);
void planner_unlock(const backend_host *host);

#endif
