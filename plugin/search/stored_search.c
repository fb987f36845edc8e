#include "plugin/search/stored_search.h"

#include <inttypes.h>

#include "plugin/search/jobs.h"
#include "rules/whitening.h"

typedef struct {
    search base;
    picker picker;
    bool paints; /* its placement is on a painter */

    uint64_t started, searched; /* the first lag or dwell that is in no job, and in no result */
    uint32_t oldest;            /* the slot of the first job in flight */
    search_job jobs[BACKEND_MAX_SLOTS];
    int64_t started_ns[BACKEND_MAX_SLOTS];

    /* s(n) and copies (detect/copies.h) are of the samples as they came. For those, a CFAR job is
     * preceded by an unwhitened job of the same lags. */
    enum { ALONE, UNWHITENED, WHITENED_AFTER } roles[BACKEND_MAX_SLOTS];
    search_job second; /* of such a pair, until it starts; or one of no lags */
    bool seeks_copies;
    uint32_t unwanted; /* of the jobs in flight, which are to be cut again in pairs */
} stored_search;

static int open_bank(search *base, placement *at) {
    stored_search *self = (stored_search *)base;
    const bank_plan *plan = &base->bank.plan;
    TRY(picker_make(&self->picker, &base->bank));
    self->paints = false;
    self->oldest = 0;
    at->close = at->backend->table->close_bank;
    at->shape.host_bytes = sizeof *self + bands_bytes(plan) +
                           plan_rows(plan) * (sizeof(sliding_max) + sizeof(secondary_list)) +
                           plan->references * (sizeof(bank_member) + sizeof(cf32) * plan->length +
                                               sizeof(float) * base->bank.fft.size);
    return at->backend->table->open_bank(at->backend->handle, plan, &at->handle, &at->shape);
}

int stored_search_open_painter(search *base, backend *on, uint32_t channel, uint32_t columns) {
    placement made = {on, .close = on->table->painter->close};
    TRY(on->table->painter->open(on->handle, &base->bank.plan, channel, columns, &made.handle,
                                 &made.shape));
    *base->on = made;
    ((stored_search *)base)->paints = true;
    return PEAKTAG_OK;
}

static void free_search(search *base) {
    picker_free(&((stored_search *)base)->picker);
}

static const search_job *take_oldest(stored_search *self) {
    const search_job *job = &self->jobs[self->oldest];
    self->oldest = (self->oldest + 1) % self->base.on->shape.slots;
    self->base.in_flight--;
    self->base.waiting_ns = now_ns();
    return job;
}

/* Goes back to the first lag that has no result. */
static void start_again(stored_search *self) {
    self->started = self->searched;
    self->second.lags = 0;
    self->unwanted = self->base.in_flight;
    self->picker.copies.count = 0;
}

static void rewind_jobs(search *base, const search_goal *goal) {
    stored_search *self = (stored_search *)base;
    while (base->in_flight > 0)
        source_account(goal->source, take_oldest(self), NULL);
    start_again(self);
}

static void begin(search *base, const span *in) {
    stored_search *self = (stored_search *)base;
    self->searched = jobs_first(&base->bank, in);
    start_again(self);
    picker_clear(&self->picker);
    base->frontier = pick_frontier(&self->picker, &base->bank, self->searched);
}

/* A GPU reports a fault at some later call, so any of the frames in flight may have caused it. */
static int blame_frames(const stored_search *self, int code) {
    if (code >= 0)
        return code;
    const bank *of = &self->base.bank;
    const uint64_t first = bank_lag_of(of, self->searched) + of->plan.length - 1;
    const uint64_t last = max_u64(first, bank_lag_of(of, self->started) + of->plan.length - 2);
    return fail(code, "the %s back end failed with frames %" PRIu64 " to %" PRIu64 " in flight: %s",
                self->base.on->backend->table->name, first / of->plan.frame, last / of->plan.frame,
                peaktag_last_error());
}

static bool cut_job(stored_search *self, const span *in, const search_goal *goal, search_job *job) {
    const bank *of = &self->base.bank;
    const bank_shape *shape = &self->base.on->shape;
    if (goal->surface)
        return jobs_cut(of, (job_bounds){shape->limit, UINT64_MAX}, in, self->started, job);
    const threshold_setting *now =
        threshold_at(goal->picks.thresholds, bank_lag_of(of, self->started));
    const bool is_cfar = now->is_cfar && bank_can_whiten(of);
    const job_bounds bounds = {is_cfar ? shape->whitened_limit : shape->limit,
                               of->plan.best ? UINT64_MAX : threshold_job_end(now), is_cfar};
    if (!jobs_cut(of, bounds, in, self->started, job))
        return false;
    pick_set_thresholds(&self->picker, &goal->picks, job);
    return true;
}

static bool next_job(stored_search *self, const span *in, const search_goal *goal, uint32_t slot) {
    search_job *job = &self->jobs[slot];
    const bool is_second = self->second.lags > 0;
    self->roles[slot] = is_second ? WHITENED_AFTER : ALONE;
    *job = self->second;
    self->second.lags = 0;
    if (is_second || !cut_job(self, in, goal, job))
        return is_second;
    if (job->is_cfar && (goal->picks.traces.scores || self->seeks_copies)) {
        self->second = *job;
        self->roles[slot] = UNWHITENED;
        job->is_cfar = job->wants_near_misses = false;
        job->fixed_threshold =
            fminf(job->fixed_threshold, copies_least_score(&self->base.bank.plan, job->statistic));
    }
    return true;
}

/* A job counts as in flight even if it fails to start. A painter's never does. */
static int start_job(search *base, const span *in, const search_goal *goal) {
    stored_search *self = (stored_search *)base;
    const placement *at = base->on;
    const uint32_t slot = (self->oldest + base->in_flight) % at->shape.slots;
    search_job *job = &self->jobs[slot];
    if (base->in_flight == at->shape.slots || !next_job(self, in, goal, slot))
        return IDLE;
    if (goal->source)
        TRY(source_supply(goal->source, job, goal->counts));
    if (self->roles[slot] != UNWHITENED)
        self->started = bank_count_after(&base->bank, job);
    if (self->paints) {
        TRY(at->backend->table->painter->add(at->handle, job, &goal->surface->columns));
        return WORKED;
    }
    self->started_ns[slot] = now_ns();
    if (base->in_flight++ == 0)
        base->waiting_ns = self->started_ns[slot];
    TRY(blame_frames(self, at->backend->table->start(at->handle, slot, job)));
    return WORKED;
}

/* BACKEND_BUSY, or the oldest job's result. */
static int poll_oldest(stored_search *self, search_result *result) {
    backend *on = self->base.on->backend;
    const bool late = backend_is_late(on, self->base.waiting_ns);
    const int code =
        backend_answer(on, on->table->collect(self->base.on->handle, self->oldest, result), late);
    if (code == BACKEND_AGAIN)
        self->base.waiting_ns = now_ns();
    return code == BACKEND_AGAIN ? BACKEND_BUSY : code;
}

static int collect_job(stored_search *self, const search_goal *goal) {
    search *base = &self->base;
    search_result result;
    const int code = base->in_flight > 0 ? poll_oldest(self, &result) : BACKEND_BUSY;
    if (code != PEAKTAG_OK)
        return code == BACKEND_BUSY ? IDLE : blame_frames(self, code);
    const uint32_t slot = self->oldest;
    const search_job *job = take_oldest(self);
    base->latency_ns = base->waiting_ns - self->started_ns[slot];
    if (goal->counts)
        source_account(goal->source, job, &result);
    traces_keep(&goal->picks.traces, &base->bank, goal->picks.thresholds, job, &result);
    if (self->unwanted > 0) {
        self->unwanted--;
        return WORKED;
    }
    if (self->roles[slot] == UNWHITENED) {
        TRY(copies_take(&self->picker.copies, &base->bank, job, &result));
        return WORKED;
    }
    self->seeks_copies = copies_may_be_hidden(&base->bank.plan, job, &result);
    if (self->seeks_copies && self->roles[slot] == ALONE) {
        start_again(self);
        return WORKED;
    }
    self->searched = bank_count_after(&base->bank, job);
    if (goal->surface)
        surface_paint(goal->surface, &base->bank.plan, job, &result);
    else
        TRY(pick_job(&self->picker, &goal->picks, job, &result));
    base->frontier = pick_frontier(&self->picker, &base->bank, self->searched);
    return WORKED;
}

static int finish(stored_search *self, const span *in, const search_goal *goal) {
    search *base = &self->base;
    search_job next;
    const bool ending =
        in->closed || bank_lag_of(&base->bank, self->started) >= bank_until(&base->bank);
    if (!ending || search_is_done(base) || base->in_flight > 0 || cut_job(self, in, goal, &next))
        return IDLE;
    if (!goal->surface)
        TRY(pick_rest(&self->picker, &goal->picks));
    base->frontier = UINT64_MAX;
    return WORKED;
}

/* Collects every finished job, so that their candidates are fitted in one batch. */
static int step(search *base, const span *in, const search_goal *goal) {
    stored_search *self = (stored_search *)base;
    int worked = IDLE;
    for (uint32_t slot = 0; slot < base->on->shape.slots; slot++) {
        const int started = start_job(base, in, goal);
        TRY(started);
        const int collected = collect_job(self, goal);
        TRY(collected);
        worked |= started | collected;
        if (collected == IDLE || base->in_flight == 0)
            break;
    }
    const int finished = finish(self, in, goal);
    TRY(finished);
    return worked | finished;
}

static int rest(const search *base) {
    const backend_table *table = base->on->backend->table;
    return table->rest ? blame_frames((const stored_search *)base, table->rest(base->on->handle))
                       : PEAKTAG_OK;
}

static bool discard(search *base) {
    search_result result;
    const int code = poll_oldest((stored_search *)base, &result);
    if (code == PEAKTAG_OK)
        take_oldest((stored_search *)base);
    return code >= 0;
}

static search_needs needs(const search *base, bool is_cfar) {
    const bank *of = &base->bank;
    return (search_needs){.behind = bank_can_whiten(of) ? whitening_behind(&of->plan) : 0,
                          .delay = bank_delay(of, is_cfar),
                          .steady_delay = bank_steady_delay(of, is_cfar),
                          .in_jobs = (base->on->shape.slots + 1) * search_batch(base),
                          .dc_samples = 16ULL * of->plan.length};
}

void stored_search_describe(const search *base, const settings *wanted, FILE *out) {
    bank_describe_grid(&base->bank, wanted, out);
    (void)fprintf(out, "  method    %s\n  batch     up to %" PRIu64 " samples, %u in flight\n",
                  base->on->shape.method, search_batch(base), base->on->shape.slots);
}

static void describe(const search *base, const settings *wanted, FILE *out) {
    bank_describe_references(&base->bank, out);
    if (base->bank.subbands > 1)
        (void)fprintf(out, "  carriers  %u, each searched as this first one is\n",
                      base->bank.subbands);
    stored_search_describe(base, wanted, out);
}

int stored_search_create(search **made) {
    static const search_kind kind = {.open = open_bank,
                                     .rewind = rewind_jobs,
                                     .free = free_search,
                                     .begin = begin,
                                     .step = step,
                                     .discard = discard,
                                     .needs = needs,
                                     .describe = describe,
                                     .start = start_job,
                                     .rest = rest};
    return search_create(made, &kind, sizeof(stored_search));
}
