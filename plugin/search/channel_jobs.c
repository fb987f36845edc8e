#include "plugin/search/channel_jobs.h"

static const channeliser_table *table_of(const opened_channeliser *one) {
    return one->backend->table->channels;
}

int channel_jobs_open(channel_jobs *self, backend *on, bank_shape *shape) {
    opened_channeliser made = {on};
    TRY(table_of(&made)->open(on->handle, &self->plan, &made.handle, &self->shape));
    self->failed = self->current;
    self->current = made;
    self->oldest = self->in_flight = 0;
    shape->host_bytes += self->shape.host_bytes;
    shape->device_bytes += self->shape.device_bytes;
    return PEAKTAG_OK;
}

static void close_one(opened_channeliser *one) {
    if (one->backend && !one->backend->hung)
        table_of(one)->close(one->handle);
    one->backend = NULL;
}

void channel_jobs_close(channel_jobs *self) {
    close_one(&self->failed);
    close_one(&self->current);
    self->in_flight = 0;
}

/* A job counts as in flight even if it fails to start. */
int channel_jobs_start(channel_jobs *self, const span *in, const search_goal *goal,
                       channeliser_job job) {
    const uint32_t slot = (self->oldest + self->in_flight) % self->shape.slots;
    search_job read = {.end = in->origin + (uint64_t)channeliser_read(&self->plan, &job).end};
    read.fresh = read.horizon = read.end;
    TRY(source_supply(goal->source, &read, goal->counts));
    job.stretch = in->stretch;
    job.origin = in->origin;
    job.fresh = read.fresh;
    job.end = read.end;
    self->jobs[slot] = job;
    if (self->in_flight++ == 0)
        self->waiting_ns = now_ns();
    return table_of(&self->current)->start(self->current.handle, slot, &self->jobs[slot]);
}

int channel_jobs_poll(const channel_jobs *self, channeliser_result *result) {
    if (self->in_flight == 0)
        return IDLE;
    const opened_channeliser *on = &self->current;
    const bool late = backend_is_late(on->backend, self->waiting_ns);
    const int code =
        backend_answer(on->backend, table_of(on)->collect(on->handle, self->oldest, result), late);
    return code == PEAKTAG_OK ? WORKED : code == BACKEND_BUSY ? IDLE : code;
}

static search_job take_oldest(channel_jobs *self) {
    const channeliser_job *job = channel_jobs_oldest(self);
    self->oldest = (self->oldest + 1) % self->shape.slots;
    self->in_flight--;
    self->waiting_ns = now_ns();
    return (search_job){.end = job->end, .fresh = job->fresh};
}

void channel_jobs_finish(channel_jobs *self, const search_goal *goal,
                         const channeliser_result *result) {
    const search_job read = take_oldest(self);
    if (goal->counts)
        source_account(goal->source, &read, &(search_result){.non_finite = result->non_finite});
}

void channel_jobs_rewind(channel_jobs *self, const search_goal *goal) {
    while (self->in_flight > 0) {
        const search_job read = take_oldest(self);
        source_account(goal->source, &read, NULL);
    }
}

bool channel_jobs_discard(channel_jobs *self) {
    const int code = channel_jobs_poll(self, &(channeliser_result){0});
    if (code == WORKED)
        take_oldest(self);
    return code >= 0;
}
