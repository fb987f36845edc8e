#include "plugin/failover.h"

#include "host_dsp/samples.h"

int failover_begin(engine *self, int code) {
    backend_set *all = self->backends;
    if (code != PEAKTAG_ERROR_BACKEND || self->settings->backend != BACKEND_AUTO ||
        !all->current->table->on_gpu)
        return code;
    (void)snprintf(all->fallback, sizeof all->fallback, "%s", peaktag_last_error());
    TRY(backend_open(&all->spare, backend_fallback(), self->settings, self->host));
    TRY(all->spare.table->attach(all->spare.handle, &self->stream->searched,
                                 &all->spare.ring_bytes));
    stream_lock(self->stream);
    all->current = &all->spare;
    stream_unlock(self->stream);
    self->fault_waits = true;
    return PEAKTAG_OK;
}

int failover_move(engine *self, bank *each) {
    backend *spare = self->backends->current;
    if (each->on.backend == spare)
        return PEAKTAG_OK;
    /* The jobs that are done again will not call these samples fresh, so they are counted here. */
    for (; each->in_flight > 0; each->in_flight--) {
        const search_job *job = &each->jobs[each->oldest];
        self->non_finite += samples_count_non_finite(&self->stream->searched, job->fresh, job->end);
        each->oldest = (each->oldest + 1) % each->on.shape.slots;
    }
    each->oldest = 0;
    each->started = each->searched;
    bank_place moved;
    TRY(bank_place_on(each, spare, &moved));
    stream_lock(self->stream);
    each->left = each->on;
    each->on = moved;
    stream_unlock(self->stream);
    return PEAKTAG_OK;
}
