#include "plugin/confirm/batch.h"

#include "plugin/confirm/ghosts.h"
#include "plugin/confirm/overlap.h"

/* Work on the peaks of a pass that are still to be confirmed. */
typedef struct {
    candidate_batch *batch;
    event_maker *maker;
    detection_list *into;
    confirm_context from;
    listed_peak *peaks;
    size_t count;
    const peak_result *results; /* of the maker's tasks; or NULL */
    atomic_bool failed;
} confirm_step;

void maker_free(event_maker *self) {
    free(self->scratch);
    free(self->tasks.items);
    free(self->dwell_models.items);
}

void batch_free(candidate_batch *self) {
    free(self->candidates.items);
    free(self->peaks.items);
}

static size_t scratch_for(const bank *of) {
    return max_u64(WINDOW_TRANSFORMS * (size_t)of->fft.size,
                   power_of_two_from(GHOST_SCRATCH * (size_t)of->plan.periods));
}

uint64_t maker_scratch_bytes(const event_maker *self, const bank *of) {
    return of->plan.best ? 0 : scratch_for(of) * pool_workers(self->pool) * sizeof(cf32);
}

static int grow_scratch(event_maker *self, const bank *of) {
    if (scratch_for(of) <= self->scratch_each)
        return PEAKTAG_OK;
    free(self->scratch);
    self->scratch = vector_allocate(maker_scratch_bytes(self, of), 1);
    self->scratch_each = self->scratch ? scratch_for(of) : 0;
    return self->scratch ? PEAKTAG_OK : fail_memory("the peaks found");
}

static peak_task task_at(const confirm_step *self, size_t i) {
    return task_of(&self->from, self->peaks[i].found, self->peaks[i].number);
}

static uint64_t work_of(const confirm_step *self) {
    uint64_t work = 0;
    for (size_t i = 0; i < self->count; i++)
        work += task_work(self->peaks[i].found);
    return work;
}

static int run_each(confirm_step *self, pool_task *run) {
    pool_run(self->maker->pool, run, self, self->count, work_of(self));
    return self->failed ? fail_memory("the peaks found") : PEAKTAG_OK;
}

static int fetch_samples(const confirm_step *self) {
    source *from = self->maker->source;
    const span *in = self->from.now->in;
    for (size_t i = 0; source_must_fetch(from) && i < self->count; i++) {
        const peak_task task = task_at(self, i);
        const number_range extent = task_extent(&task);
        TRY(source_ask(from, in->stretch, in->origin + (uint64_t)extent.first,
                       in->origin + (uint64_t)extent.end));
    }
    return source_await(from);
}

static void prescreen_one(void *context, size_t i, uint32_t worker) {
    confirm_step *self = context;
    const peak_task task = task_at(self, i);
    const int code = task_prescreen(&self->from, self->peaks[i].found, &task,
                                    maker_scratch(self->maker, worker));
    self->peaks[i].is_ghost = code > 0;
    if (code < 0)
        self->failed = true;
}

static int drop_ghosts(confirm_step *self) {
    TRY(run_each(self, prescreen_one));
    size_t kept = 0;
    for (size_t i = 0; i < self->count; i++)
        if (!self->peaks[i].is_ghost)
            self->peaks[kept++] = self->peaks[i];
    self->count = kept;
    return PEAKTAG_OK;
}

/* Gaps, faults and best lags need no task. */
static int merge_notices(const confirm_step *self) {
    const candidate_peak *all = self->batch->candidates.items, *end = all + self->batch->count;
    size_t count = 0;
    for (const candidate_peak *each = all; each < end; each++)
        count += !candidate_is_peak(each);
    TRY(detections_reserve(self->into, count));
    detection *seen = self->into->items + self->into->count;
    for (const candidate_peak *each = all; each < end; each++)
        if (!candidate_is_peak(each))
            *seen++ = detection_of_notice(each);
    detections_merge(self->into, count);
    return PEAKTAG_OK;
}

static int begin_pass(confirm_step *self) {
    candidate_batch *batch = self->batch;
    const candidate_peak *all = batch->candidates.items;
    for (const candidate_peak *each = all; each < all + batch->count; each++) {
        if (each->pass != batch->passes || !candidate_is_peak(each))
            continue;
        const uint32_t tasks = tasks_count(self->from.now, each);
        TRY(grow_scratch(self->maker, each->bank));
        TRY(RESERVE(&batch->peaks, self->count + tasks));
        self->peaks = batch->peaks.items;
        for (uint32_t number = 0; number < tasks; number++)
            self->peaks[self->count++] = (listed_peak){each, number};
    }
    TRY(fetch_samples(self));
    TRY(batch->passes > 0 ? drop_ghosts(self) : merge_notices(self));
    batch->passes++;
    batch->listed = self->count;
    batch->confirmed = 0;
    return PEAKTAG_OK;
}

/* Only earlier passes count, however the tasks of this one are divided. */
static int list_dwell_models(confirm_step *self) {
    const detection_list *known = self->into;
    const uint8_t pass = self->peaks->found->pass;
    if (pass == 0)
        return PEAKTAG_OK;
    TRY(RESERVE(&self->maker->dwell_models, known->count));
    const signal_model **models = self->maker->dwell_models.items;
    self->from.dwell_models = models;
    for (const detection *each = known->items; each < known->items + known->count; each++)
        if (each->model && each->model->period_samples > 0 && each->pass < pass)
            models[self->from.dwell_model_count++] = each->model;
    return PEAKTAG_OK;
}

static void finish_one(void *context, size_t i, uint32_t worker) {
    confirm_step *self = context;
    const candidate_peak *found = self->peaks[i].found;
    const peak_task task = self->results ? self->maker->tasks.items[i] : task_at(self, i);
    detection *seen =
        self->into->items + self->into->count + i * overlap_most_detections(found->bank);
    if (!task_finish(&self->from, found, &task, self->results ? &self->results[i] : NULL,
                     maker_scratch(self->maker, worker), seen))
        self->failed = true;
}

/* Every bank that has candidates has the same `overlap`. */
static int finish(confirm_step *self) {
    const size_t most = self->count * overlap_most_detections(self->peaks->found->bank);
    TRY(detections_reserve(self->into, most));
    const int code = run_each(self, finish_one);
    (code < 0 ? detections_discard : detections_merge)(self->into, most);
    self->batch->confirmed += code < 0 ? 0 : self->count;
    return code;
}

/* Returns how many of the peaks the GPU has taken, or an error. */
static int send(confirm_step *self) {
    event_maker *maker = self->maker;
    TRY(RESERVE(&maker->tasks, self->count));
    peak_task *tasks = maker->tasks.items;
    for (size_t i = 0; i < self->count; i++)
        tasks[i] = task_at(self, i);
    return offload_start(&maker->offload, maker->source->backends->current, tasks, self->count);
}

static int send_or_confirm(confirm_step *self) {
    event_maker *maker = self->maker;
    TRY(list_dwell_models(self));
    const backend_set *backends = maker->source->backends;
    const size_t kept = offload_host_share(&maker->offload, backends, self->count, work_of(self));
    const int taken = kept == 0 ? send(self) : 0;
    TRY(taken);
    self->batch->sent = (size_t)taken;
    if (taken > 0)
        return PEAKTAG_OK;
    self->count = kept > 0 ? kept : self->count;
    const int64_t began = now_ns();
    TRY(finish(self));
    offload_note_host(&maker->offload, backends, self->count, work_of(self), now_ns() - began);
    return PEAKTAG_OK;
}

/* After a failover the tasks count as never sent. */
static int receive(confirm_step *self) {
    offloader *offload = &self->maker->offload;
    if (offload->on != self->maker->source->backends->current)
        offload->on = NULL;
    const int code = offload->on ? offload_poll(offload, &self->results) : PEAKTAG_OK;
    if (code == BACKEND_BUSY)
        return code;
    self->count = self->batch->sent;
    self->batch->sent = 0;
    return code == PEAKTAG_OK && self->results ? finish(self) : code;
}

int batch_confirm(candidate_batch *self, event_maker *maker, const search_progress *now,
                  detection_list *into) {
    for (bool has_worked = false;; has_worked = true) {
        confirm_step step = {self,
                             maker,
                             into,
                             {&maker->source->rings, now, into},
                             .count = self->listed - self->confirmed};
        if (step.count == 0 && self->passes == CANCELLATION_PASSES)
            self->count = self->passes = 0;
        if (self->count == 0)
            return has_worked;
        step.peaks = step.count > 0 ? self->peaks.items + self->confirmed : NULL;
        const int code = self->sent > 0   ? receive(&step)
                         : step.count > 0 ? send_or_confirm(&step)
                                          : begin_pass(&step);
        if (code != PEAKTAG_OK)
            return code == BACKEND_BUSY ? has_worked : code;
    }
}
