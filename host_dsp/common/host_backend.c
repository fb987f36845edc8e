#include "host_dsp/common/host_backend.h"

#include <stdlib.h>

int host_backend_open(const backend_host *host, void **backend) {
    host_backend *made = calloc(1, sizeof *made);
    if (!made)
        return host->fail(PEAKTAG_ERROR_MEMORY, "out of memory for the back end");
    made->host = host;
    *backend = made;
    return PEAKTAG_OK;
}

int host_backend_attach(void *backend, const ring_pair *rings, uint64_t *device_bytes) {
    host_backend *self = backend;
    self->rings = *rings;
    *device_bytes = 0;
    if (!host_stages_create(&self->stages, self->host->sample_stages, rings->input.channels))
        return self->host->fail(PEAKTAG_ERROR_MEMORY, "out of memory for the stages");
    return PEAKTAG_OK;
}

void host_backend_close(void *backend) {
    host_stages_destroy(&((host_backend *)backend)->stages);
    free(((host_backend *)backend)->scratch.memory);
    free(backend);
}

int host_backend_feed(void *backend, const stage_feed *feed) {
    const host_backend *self = backend;
    return host_stages_feed(&self->stages, self->host, &self->rings, feed);
}

int host_backend_collect(void *bank, uint32_t slot, search_result *result) {
    (void)slot;
    *result = ((host_bank *)bank)->result;
    return PEAKTAG_OK;
}

int host_backend_out_of_memory(const host_backend *backend, const bank_plan *plan) {
    return backend->host->fail(PEAKTAG_ERROR_MEMORY,
                               "out of memory for %u references of %u samples on %u frequencies; "
                               "search for fewer or shorter ones",
                               plan->references, plan->length, plan->grid.count);
}

void host_bank_shape(host_bank *self, job_limit limit, bank_shape *shape) {
    arena measure = {0};
    shape->limit = self->limit = limit;
    shape->slots = 1;
    self->lay_out(self, &measure);
    shape->shared_bytes = self->scratch_bytes = measure.used;
}

int host_bank_borrow(host_bank *self) {
    arena *scratch = &self->backend->scratch;
    if (scratch->capacity < self->scratch_bytes) {
        free(scratch->memory);
        scratch->memory = vector_allocate(self->scratch_bytes, 1);
        scratch->capacity = scratch->memory ? self->scratch_bytes : 0;
        if (!scratch->memory)
            return host_backend_out_of_memory(self->backend, self->plan);
    }
    scratch->used = 0;
    self->lay_out(self, scratch);
    return PEAKTAG_OK;
}
