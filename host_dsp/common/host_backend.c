#include "host_dsp/common/host_backend.h"

#include <stdlib.h>

#include "host_dsp/math/dc.h"
#include "host_dsp/math/samples.h"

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
    host_backend *self = backend;
    host_stages_destroy(&self->stages);
    free(self->scratch.memory);
    periodogram_stores_free(self->periodograms);
    free(self);
}

int host_backend_feed(void *backend, const stage_feed *feed) {
    const host_backend *self = backend;
    if (self->rings.dc_samples > 0 && !feed->silent)
        dc_note_means(&self->rings, self->host->pool, feed->stretch, feed->position,
                      feed->position + feed->count);
    return rings_have_stages(&self->rings)
               ? host_stages_feed(&self->stages, self->host, &self->rings, feed)
               : PEAKTAG_OK;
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

static size_t lay_out(host_bank *self, bool whitens, arena from) {
    self->whitens = whitens;
    self->lay_out(self, &from);
    if (whitens) {
        whitener_lay_out(&self->whitener, self->limits[true], &from);
        cfar_lay_out(&self->cfar, self->limits[true], &from);
    }
    return from.used;
}

bool host_bank_open(host_bank *self, job_limit limit, job_limit whitened_limit, bank_shape *shape) {
    const whitening_plan *whitening = &self->plan->whitening;
    shape->limit = self->limits[false] = limit;
    shape->whitened_limit = self->limits[true] = whitened_limit;
    shape->slots = 1;
    self->whitener = (whitener){self->plan, self->backend->host};
    if (whitening->bins > 0 && !cfar_create(&self->cfar, &self->whitener))
        return false;
    shape->shared_bytes = lay_out(self, whitening->at_once, (arena){0});
    if (whitening->at_once) /* the store of periodograms */
        shape->shared_bytes +=
            sizeof(float) * whitening->bins * self->plan->channels *
            power_of_two_from(whitening_room_for(self->plan, whitened_limit).periodograms);
    return true;
}

void host_bank_close(host_bank *self) {
    cfar_destroy(&self->cfar);
}

int host_bank_begin(host_bank *self, const search_job *job) {
    host_backend *backend = self->backend;
    arena *scratch = &backend->scratch;
    const size_t bytes = lay_out(self, job->is_cfar, (arena){0});
    if (scratch->capacity < bytes) {
        free(scratch->memory);
        scratch->memory = vector_allocate(bytes, 1);
        scratch->capacity = scratch->memory ? bytes : 0;
        if (!scratch->memory)
            return host_backend_out_of_memory(backend, self->plan);
    }
    lay_out(self, job->is_cfar, *scratch);
    self->job = job;
    if (self->whitens &&
        !whitener_run(&self->whitener, &backend->rings, &backend->periodograms, job))
        return host_backend_out_of_memory(backend, self->plan);
    self->may_have_non_finite = job->fresh < job_period_position(self->plan, job, 0, 0) ||
                                (self->whitens && self->whitener.samples.met_non_finite);
    return PEAKTAG_OK;
}

void host_bank_read(host_bank *self, uint32_t channel, uint64_t position, size_t count, cf32 *out) {
    if (self->whitens)
        whitened_read(&self->whitener.samples, channel, position, count, out);
    else if (searched_read(&self->backend->rings, self->job->stretch, channel, position, count,
                           out) > 0)
        self->may_have_non_finite = true;
}

const cf32 *host_bank_in_place(const host_bank *self, uint64_t position, size_t count) {
    return self->whitens ? whitened_in_place(&self->whitener.samples, position, count)
                         : searched_in_place(&self->backend->rings, position, count);
}
