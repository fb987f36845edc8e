/* The two back ends that run on the CPU, and what they have in common. */
#ifndef HOST_DSP_COMMON_HOST_BACKEND_H
#define HOST_DSP_COMMON_HOST_BACKEND_H

#include "host_dsp/common/host_stages.h"
#include "host_dsp/math/planner.h"

extern const backend_table cpu_backend;
extern const backend_table liquid_backend;

/* Scratch for one job at a time. With no memory, it only measures what is taken. */
typedef struct {
    char *memory;
    size_t capacity, used;
} arena;

/* Aligned for any vector width, and not cleared. */
static inline void *arena_take(arena *self, size_t count, size_t size) {
    void *taken = self->memory ? self->memory + self->used : NULL;
    self->used += divide_up(count * size, 64) * 64;
    return taken;
}

typedef struct {
    const backend_host *host;
    ring_pair rings;
    host_stages stages;
    arena scratch; /* which all of its banks share */
} host_backend;

/* Both kinds of bank start with this. */
typedef struct host_bank {
    host_backend *backend;
    const bank_plan *plan;
    job_limit limit;
    void (*lay_out)(struct host_bank *self, arena *from); /* takes all that a job needs */
    size_t scratch_bytes;
    search_result result;
} host_bank;

/* Sets the bank's limit, and says what it comes to. */
void host_bank_shape(host_bank *self, job_limit limit, bank_shape *shape);
/* Lays the bank out in the back end's scratch, which grows if it must. */
int host_bank_borrow(host_bank *self);

int host_backend_open(const backend_host *host, void **backend);
int host_backend_attach(void *backend, const ring_pair *rings, uint64_t *device_bytes);
void host_backend_close(void *backend);
int host_backend_feed(void *backend, const stage_feed *feed);
int host_backend_collect(void *bank, uint32_t slot, search_result *result);

/* Fails with a message that names the bank. */
int host_backend_out_of_memory(const host_backend *backend, const bank_plan *plan);

#endif
