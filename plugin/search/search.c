#include "plugin/search/search.h"

#include <inttypes.h>

#include "plugin/bank/bands.h"
#include "plugin/search/jobs.h"

int search_create(search **made) {
    *made = calloc(1, sizeof **made);
    if (!*made)
        return fail_memory("the references");
    (*made)->on = (*made)->placements;
    return PEAKTAG_OK;
}

void search_destroy(search *list) {
    for (search *next = NULL; list; list = next) {
        next = list->next;
        search_close(list);
        picker_free(&list->picker);
        bank_free(&list->bank);
        free(list);
    }
}

static int place(search *self, placement *at, backend *on) {
    const bank_plan *plan = &self->bank.plan;
    *at = (placement){.shape.host_bytes =
                          sizeof(cf32) * plan->references * plan->length + bands_bytes(plan)};
    TRY(on->table->open_bank(on->handle, plan, &at->handle, &at->shape));
    at->backend = on;
    self->on = at;
    return PEAKTAG_OK;
}

int search_open(search *self, backend *on) {
    TRY(picker_make(&self->picker, &self->bank));
    return place(self, self->placements, on);
}

int search_open_painter(search *self, backend *on, uint32_t channel, uint32_t columns) {
    placement *at = self->on;
    *at = (placement){.paints = true};
    TRY(on->table->painter->open(on->handle, &self->bank.plan, channel, columns, &at->handle,
                                 &at->shape));
    at->backend = on;
    return PEAKTAG_OK;
}

void search_close(search *self) {
    for (placement *at = self->placements; at < self->placements + 2; at++) {
        const backend *on = at->backend;
        if (on && !on->hung)
            (at->paints ? on->table->painter->close : on->table->close_bank)(at->handle);
        at->backend = NULL;
    }
    self->oldest = self->in_flight = 0;
}

static const search_job *take_oldest(search *self) {
    const search_job *job = &self->jobs[self->oldest];
    self->oldest = (self->oldest + 1) % self->on->shape.slots;
    self->in_flight--;
    return job;
}

int search_follow(search *self, const search_goal *goal) {
    backend *current = goal->source->backends->current;
    if (self->on->backend == current)
        return PEAKTAG_OK;
    while (self->in_flight > 0)
        source_account(goal->source, take_oldest(self), NULL);
    self->oldest = 0;
    self->started = self->searched;
    self->to_weigh.lags = 0;
    return place(self, &self->placements[1], current);
}

void search_begin(search *self, const span *in) {
    self->started = self->searched = jobs_first(&self->bank, in);
    self->to_weigh.lags = 0;
    picker_clear(&self->picker);
    self->frontier = pick_frontier(&self->picker, &self->bank, self->searched);
}

/* A GPU reports a fault at some later call, so any of the frames in flight may have caused it. */
static int blame_frames(const search *self, int code) {
    if (code >= 0)
        return code;
    const bank *of = &self->bank;
    const uint64_t first = bank_lag_of(of, self->searched) + of->plan.length - 1;
    const uint64_t last = max_u64(first, bank_lag_of(of, self->started) + of->plan.length - 2);
    return fail(code, "the %s back end failed with frames %" PRIu64 " to %" PRIu64 " in flight: %s",
                self->on->backend->table->name, first / of->plan.frame, last / of->plan.frame,
                peaktag_last_error());
}

static bool cut_job(search *self, const span *in, const search_goal *goal, search_job *job) {
    const bank_shape *shape = &self->on->shape;
    if (goal->surface)
        return jobs_cut(&self->bank, (job_bounds){shape->limit, UINT64_MAX}, in, self->started,
                        job);
    const threshold *bar =
        threshold_at(goal->picks.thresholds, bank_lag_of(&self->bank, self->started));
    const bool weighed = bar->pfa > 0 && bank_can_weigh(&self->bank);
    const job_bounds bounds = {weighed ? shape->weighed_limit : shape->limit,
                               self->bank.plan.best ? UINT64_MAX : threshold_job_end(bar), weighed};
    if (!jobs_cut(&self->bank, bounds, in, self->started, job))
        return false;
    pick_gate(&self->picker, &goal->picks, weighed, job);
    return true;
}

/* s(n) is of the samples as they came, so lags that are to be weighed take two jobs. */
static bool next_job(search *self, const span *in, const search_goal *goal, uint32_t slot) {
    search_job *job = &self->jobs[slot];
    self->for_scores[slot] = false;
    if (self->to_weigh.lags > 0) {
        *job = self->to_weigh;
        self->to_weigh.lags = 0;
        return true;
    }
    if (!cut_job(self, in, goal, job))
        return false;
    if (job_is_weighed(job) && goal->picks.traces.scores) {
        self->to_weigh = *job;
        self->for_scores[slot] = true;
        job->height = 0;
        job->nearest = false;
    }
    return true;
}

/* A job counts as in flight even if it fails to start. A painter's never does. */
int search_start(search *self, const span *in, const search_goal *goal) {
    const placement *at = self->on;
    const uint32_t slot = (self->oldest + self->in_flight) % at->shape.slots;
    search_job *job = &self->jobs[slot];
    if (self->in_flight == at->shape.slots || !next_job(self, in, goal, slot))
        return IDLE;
    if (goal->source)
        TRY(source_supply(goal->source, job, goal->counts));
    if (!self->for_scores[slot])
        self->started = bank_count_after(&self->bank, job);
    if (at->paints) {
        TRY(at->backend->table->painter->add(at->handle, job, &goal->surface->columns));
        return WORKED;
    }
    self->started_ns[slot] = now_ns();
    if (self->in_flight++ == 0)
        self->waiting_ns = self->started_ns[slot];
    TRY(blame_frames(self, at->backend->table->start(at->handle, slot, job)));
    return WORKED;
}

/* BACKEND_BUSY, or the oldest job's result. */
static int poll_oldest(search *self, search_result *result) {
    backend *on = self->on->backend;
    const bool late = backend_is_late(on, self->waiting_ns);
    const int code =
        backend_answer(on, on->table->collect(self->on->handle, self->oldest, result), late);
    if (code != BACKEND_AGAIN)
        return code;
    self->waiting_ns = now_ns();
    return BACKEND_BUSY;
}

static int collect_job(search *self, const search_goal *goal) {
    search_result result;
    const int code = self->in_flight > 0 ? poll_oldest(self, &result) : BACKEND_BUSY;
    if (code != PEAKTAG_OK)
        return code == BACKEND_BUSY ? IDLE : blame_frames(self, code);
    self->waiting_ns = now_ns();
    self->latency_ns = self->waiting_ns - self->started_ns[self->oldest];
    const bool for_scores = self->for_scores[self->oldest];
    const search_job *job = take_oldest(self);
    if (goal->counts)
        source_account(goal->source, job, &result);
    traces_keep(&goal->picks.traces, &self->bank, goal->picks.thresholds, job, &result);
    if (for_scores)
        return WORKED;
    self->searched = bank_count_after(&self->bank, job);
    if (goal->surface)
        surface_paint(goal->surface, &self->bank.plan, job, &result);
    else
        TRY(pick_job(&self->picker, &goal->picks, job, &result));
    self->frontier = pick_frontier(&self->picker, &self->bank, self->searched);
    return WORKED;
}

static int finish(search *self, const span *in, const search_goal *goal) {
    search_job next;
    const bank *of = &self->bank;
    const bool ending = in->closed || bank_lag_of(of, self->started) >= bank_until(of);
    if (!ending || search_is_done(self) || self->in_flight > 0 || cut_job(self, in, goal, &next))
        return IDLE;
    if (!goal->surface)
        TRY(pick_rest(&self->picker, &goal->picks));
    self->frontier = UINT64_MAX;
    return WORKED;
}

int search_step(search *self, const span *in, const search_goal *goal) {
    const int started = search_start(self, in, goal);
    TRY(started);
    const int collected = collect_job(self, goal);
    TRY(collected);
    const int finished = finish(self, in, goal);
    TRY(finished);
    return started | collected | finished;
}

int search_rest(const search *self) {
    const backend_table *table = self->on->backend->table;
    return table->rest ? blame_frames(self, table->rest(self->on->handle)) : PEAKTAG_OK;
}

bool search_discard(search *self) {
    search_result result;
    const int code = self->in_flight > 0 ? poll_oldest(self, &result) : PEAKTAG_ERROR_USAGE;
    if (code == PEAKTAG_OK) {
        take_oldest(self);
        self->waiting_ns = now_ns();
    }
    return code >= 0;
}
