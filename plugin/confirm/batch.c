#include "plugin/confirm/batch.h"

#include "plugin/confirm/ghosts.h"
#include "plugin/confirm/overlap.h"

/* One task of a candidate. */
typedef struct {
    const candidate_peak *found;
    uint32_t number;
    bool is_ghost;
    detection *seen;
} listed_peak;

typedef struct {
    event_maker *maker;
    confirm_context from;
    listed_peak *peaks; /* that are still to be confirmed */
    size_t count;
    const peak_result *results; /* of the first few; or NULL */
    atomic_bool failed;
} confirm_pass;

void maker_free(event_maker *self) {
    free(self->scratch);
    free(self->candidates.items);
    free(self->peaks.items);
    free(self->tasks.items);
    free(self->dwell_models.items);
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

static peak_task task_at(const confirm_pass *self, size_t i) {
    return task_of(&self->from, self->peaks[i].found, self->peaks[i].number);
}

static uint64_t work_of(const confirm_pass *self, size_t count) {
    uint64_t work = 0;
    for (size_t i = 0; i < count; i++)
        work += task_work(self->peaks[i].found);
    return work;
}

static int list_dwell_models(confirm_pass *self) {
    const detection_list *known = self->from.known;
    TRY(growing_reserve(&self->maker->dwell_models, known->count, sizeof(signal_model *)));
    const signal_model **models = self->maker->dwell_models.items;
    self->from.dwell_models = models;
    for (const detection *each = known->items; each < known->items + known->count; each++)
        if (each->model && each->model->period_samples > 0)
            models[self->from.dwell_model_count++] = each->model;
    return PEAKTAG_OK;
}

static int fetch_samples(const confirm_pass *self) {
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
    confirm_pass *self = context;
    const peak_task task = task_at(self, i);
    const int code = task_prescreen(&self->from, self->peaks[i].found, &task,
                                    maker_scratch(self->maker, worker));
    self->peaks[i].is_ghost = code > 0;
    if (code < 0)
        self->failed = true;
}

static void drop_ghosts(confirm_pass *self) {
    pool_run(self->maker->pool, prescreen_one, self, self->count, work_of(self, self->count));
    size_t kept = 0;
    for (size_t i = 0; i < self->count; i++)
        if (!self->peaks[i].is_ghost)
            self->peaks[kept++] = self->peaks[i];
    self->count = kept;
}

static void finish_one(void *context, size_t i, uint32_t worker) {
    confirm_pass *self = context;
    const peak_task task = task_at(self, i);
    if (!task_finish(&self->from, self->peaks[i].found, &task,
                     self->results ? &self->results[i] : NULL, maker_scratch(self->maker, worker),
                     self->peaks[i].seen))
        self->failed = true;
}

/* Returns how many of the peaks now have results, or an error. */
static int offload(confirm_pass *self) {
    event_maker *maker = self->maker;
    TRY(growing_reserve(&maker->tasks, self->count, sizeof(peak_task)));
    peak_task *tasks = maker->tasks.items;
    for (size_t i = 0; i < self->count; i++)
        tasks[i] = task_at(self, i);
    return offload_run(&maker->times, maker->source->backends->current, tasks, self->count,
                       &self->results);
}

/* Confirms as many as a GPU takes, or else all of them. */
static int confirm_some(confirm_pass *self) {
    event_maker *maker = self->maker;
    const double each = (double)work_of(self, self->count) /
                        (double)min_u64(pool_workers(maker->pool), self->count);
    const bool offloads = self->peaks->found->bank->overlap == 1 &&
                          offload_is_quicker(&maker->times, maker->source->backends, each);
    const int taken = offloads ? offload(self) : 0;
    TRY(taken);
    if (taken == 0)
        self->results = NULL;
    const size_t count = taken > 0 ? (size_t)taken : self->count;
    const int64_t began = now_ns();
    pool_run(maker->pool, finish_one, self, count, work_of(self, count));
    if (taken == 0)
        offload_note_host(&maker->times, each, now_ns() - began);
    self->peaks += count;
    self->count -= count;
    return PEAKTAG_OK;
}

static int confirm_peaks(confirm_pass *self, uint8_t pass) {
    bool has_dwells = false;
    for (size_t i = 0; i < self->count; i++) {
        TRY(grow_scratch(self->maker, self->peaks[i].found->bank));
        has_dwells |= bank_integrates(self->peaks[i].found->bank);
    }
    if (has_dwells)
        TRY(list_dwell_models(self));
    TRY(fetch_samples(self));
    if (pass > 0)
        drop_ghosts(self);
    while (self->count > 0 && !self->failed)
        TRY(confirm_some(self));
    return self->failed ? fail_memory("the peaks found") : PEAKTAG_OK;
}

static size_t most_detections(const search_progress *now, const candidate_peak *found) {
    return candidate_is_peak(found)
               ? (size_t)tasks_count(now, found) * overlap_most_detections(found->bank)
               : 1;
}

int batch_confirm(event_maker *self, const search_progress *now, const candidate_peak *candidates,
                  size_t count, uint8_t pass, detection_list *into) {
    size_t most = 0;
    for (const candidate_peak *each = candidates; each < candidates + count; each++)
        most += each->pass == pass ? most_detections(now, each) : 0;
    if (most == 0)
        return PEAKTAG_OK;
    TRY(growing_reserve(&self->peaks, most, sizeof(listed_peak)));
    TRY(detections_reserve(into, most));

    confirm_pass all = {self, {&self->source->rings, now, into}, self->peaks.items};
    detection *seen = into->items + into->count;
    for (const candidate_peak *each = candidates; each < candidates + count; each++) {
        if (each->pass != pass)
            continue;
        const uint32_t tasks = candidate_is_peak(each) ? tasks_count(now, each) : 0;
        if (tasks == 0)
            *seen++ = detection_of_notice(each);
        for (uint32_t i = 0; i < tasks; i++, seen += overlap_most_detections(each->bank))
            all.peaks[all.count++] = (listed_peak){each, i, false, seen};
    }
    const int code = confirm_peaks(&all, pass);
    (code < 0 ? detections_discard : detections_merge)(into, most);
    return code;
}
