#include "plugin/failover.h"

#include "host_dsp/math/samples.h"

int failover_note_cause(engine *self) {
    char *cause = self->backends->fallback;
    (void)snprintf(cause, MESSAGE_CAPACITY, "%s", peaktag_last_error());
    if (backend_check_cpu(self->host) == PEAKTAG_OK)
        return PEAKTAG_OK;
    return fail(PEAKTAG_ERROR_BACKEND, "%s; and there is no fallback to the CPU, as %s", cause,
                peaktag_last_error());
}

int failover_begin(engine *self, int code) {
    backend_set *all = self->backends;
    if (code != PEAKTAG_ERROR_BACKEND || !all->current->table->on_gpu)
        return code;
    backend_blame_stages(all->current, code);
    if (self->settings->backend != BACKEND_AUTO)
        return code;
    TRY(failover_note_cause(self));
    if (atomic_load(&all->current->hung))
        TRY(stream_abandon_searched(self->stream));
    TRY(backend_open(&all->spare, backend_fallback(), self->settings, self->host));
    TRY(backend_attach(&all->spare, self->host, stream_rings(self->stream)));
    TRY(feeder_remake(&self->feeder, &all->spare));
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
