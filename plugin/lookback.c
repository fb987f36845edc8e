#include "plugin/lookback.h"

#include "host_dsp/mixer.h"
#include "plugin/grid.h"
#include "plugin/instance.h"
#include "plugin/limits.h"
#include "plugin/search/pick.h"
#include "plugin/sized.h"

/* For a surface, each frequency is a row of its own, and every lag is a hit. */
static void paint(const history_search *self, const search_job *job, const search_result *result) {
    const peaktag_lookback *asked = self->asked;
    const bank_plan *plan = &self->bank->plan;
    const uint32_t run_tiles = job_run_tiles(plan, job);
    for (size_t tile = 0; tile < (size_t)plan_rows(plan) * job->runs * run_tiles; tile++) {
        const size_t run = tile / run_tiles;
        float *row = asked->surface + run / job->runs * asked->columns;
        const uint64_t first = jobs_lag_of(self->bank, job->first + run % job->runs) - job->skew +
                               tile % run_tiles * plan->frame - asked->offset;
        const search_hit *hits = result->hits + tile * plan_tile_hits(plan);
        for (uint32_t i = 0; i < result->tiles[tile].hits; i++) {
            float *cell = &row[(first + hits[i].lag) / asked->column_lags];
            *cell = hits[i].score > *cell ? hits[i].score : *cell;
        }
    }
}

static void hand_over_peaks(history_search *self, event_maker maker) {
    peaktag_lookback *asked = self->asked;
    maker.stretch = &self->stretch;
    maker.thresholds = &self->threshold;
    while (finds_next_index(&self->finds) < self->bank->frontier) {
        const find next = finds_take(&self->finds);
        tag made;
        if (events_make(&maker, &next, 1, &made) == 0)
            continue;
        made.event.reference = asked->reference->name;
        if (asked->peaks++ < asked->max_events)
            sized_write((char *)asked->events + asked->event_count++ * asked->event_size,
                        asked->event_size, &made.event, sizeof made.event);
    }
}

int lookback_step(history_search *self, event_maker maker, double timeout) {
    bank *own = self->bank;
    const picker pick = {.finds = &self->finds, .thresholds = &self->threshold};
    search_job *job = &own->jobs[own->oldest];
    if (own->in_flight) {
        search_result result;
        const int code = bank_collect(own, timeout, &result);
        if (code == BACKEND_BUSY)
            return PEAKTAG_OK;
        TRY(code);
        if (self->asked->surface) {
            paint(self, job, &result);
            own->searched = own->started;
        } else {
            TRY(pick_job(&pick, own, job, &result));
        }
    } else if (jobs_next(own, &self->in, job)) {
        job->fresh = job->end;
        job->gate = self->asked->surface ? 0 : bank_gate(own, &self->threshold);
        TRY(bank_start(own));
    } else {
        TRY(pick_rest(&pick, own));
    }
    hand_over_peaks(self, maker);
    return own->frontier == UINT64_MAX ? PEAKTAG_END : PEAKTAG_OK;
}

/* Puts a copy of the reference at each frequency of its grid in its place. */
static int spread_over_grid(peaktag_lookback *asked, settings *wanted, reference_list *list) {
    reference_list given = *list;
    const reference *whole = given.items;
    frequency_grid grid;
    TRY(grid_plan(wanted, whole->length, &grid));
    asked->frequencies = grid.count;
    asked->lowest = grid.lowest * wanted->sample_rate;
    asked->step = grid_step(&grid) * wanted->sample_rate;
    if (grid.count > MAX_REFERENCES)
        return fail(PEAKTAG_ERROR_USAGE,
                    "a surface has at most %d frequencies, not %u; raise frequency.step",
                    MAX_REFERENCES, grid.count);
    if (asked->columns == 0 || asked->max_cells / asked->columns / wanted->channels < grid.count)
        return fail(PEAKTAG_ERROR_USAGE,
                    "the surface needs `columns`, and `max_cells` for %u rows of them",
                    grid.count * wanted->channels);
    wanted->frequency_min = wanted->frequency_max = 0;
    *list = (reference_list){0};
    cf32 *mixed = malloc(whole->length * sizeof *mixed);
    int code = mixed ? PEAKTAG_OK : fail_memory("the surface");
    for (uint32_t bin = 0; code == PEAKTAG_OK && bin < grid.count; bin++) {
        char name[16];
        (void)snprintf(name, sizeof name, "%u", bin);
        mix(whole->samples, whole->length, grid_frequency(&grid, bin), mixed);
        code = reference_add(list, name, mixed, whole->length, "the surface", "the grid");
    }
    free(mixed);
    reference_list_free(&given);
    return code;
}

static int prepare(peaktag *instance, history_search *self, name_list *names) {
    stream_lock(&instance->stream);
    settings wanted = instance->settings;
    stream_unlock(&instance->stream);
    wanted.report = REPORT_PEAKS;
    self->threshold = threshold_of(&wanted);
    reference_list list = {0};
    int code = reference_add_given(&list, self->asked->reference);
    if (code == PEAKTAG_OK && self->asked->surface)
        code = spread_over_grid(self->asked, &wanted, &list);
    if (code == PEAKTAG_OK)
        code = bank_create(&self->bank, &wanted, &list, (uint32_t)self->asked->reference->length,
                           names, &instance->host);
    reference_list_free(&list);
    return code == PEAKTAG_OK ? bank_open(self->bank, current_backend(instance)) : code;
}

/* With the lock held: chooses the samples, and keeps the sink from writing over them. */
static void pin_history(stream *shared, history_search *self) {
    peaktag_lookback *asked = self->asked;
    const stretch *newest = stream_stretch(shared, shared->opened - 1);
    const bool any = shared->samples > 0;
    const uint64_t origin = any ? newest->begin - newest->index : 0;
    const uint64_t held_end = any ? shared->written - origin : 0;
    const uint64_t held = any ? min_u64(shared->lookback, shared->written - newest->begin) : 0;
    const uint64_t from = min_u64(asked->from, MAX_INDEX);
    const uint64_t end =
        asked->count ? min_u64(from + min_u64(asked->count, MAX_INDEX), held_end) : held_end;
    const uint64_t begin = min_u64(max_u64(from, held_end - held), end);
    self->in = (arrivals){origin, begin, end, true, true};
    self->stretch = (stretch){origin + begin, origin + end, begin, .clock = newest->clock};
    shared->pinned = end > begin ? origin + begin : UINT64_MAX;
    asked->offset = begin;
    asked->lags = end - begin - min_u64(end - begin, self->bank->plan.length - 1);
    if (asked->surface)
        asked->column_lags = max_u64(1, divide_up(asked->lags, asked->columns));
}

static int run_on_engine(peaktag *instance, history_search *self) {
    stream *shared = &instance->stream;
    if (self->asked->surface)
        memset(self->asked->surface, 0,
               plan_rows(&self->bank->plan) * self->asked->columns * sizeof(float));
    stream_lock(shared);
    pin_history(shared, self);
    jobs_begin(self->bank, &self->in);
    instance->engine.lookback = self;
    stream_unlock(shared);
    bell_ring(&shared->for_engine);
    for (bool done = false; !done;) {
        const unsigned seen = bell_read(&shared->for_source);
        stream_lock(shared);
        done = self->done || shared->failure;
        stream_unlock(shared);
        if (!done)
            bell_wait(&shared->for_source, seen, NEVER, false);
    }
    stream_lock(shared);
    instance->engine.lookback = NULL;
    shared->pinned = UINT64_MAX;
    const int code =
        self->failure ? fail(self->failure, "%s", self->failure_message) : stream_failure(shared);
    stream_unlock(shared);
    return code;
}

int peaktag_look_back(peaktag *instance, peaktag_lookback *request) {
    peaktag_lookback asked;
    TRY(SIZED_READ(peaktag_lookback, step, &asked, request));
    if (!instance || !asked.reference)
        return fail_null("peaktag_look_back");
    if (!asked.surface == !asked.events ||
        (asked.events && asked.event_size < SIZE_THROUGH(peaktag_event, cause)))
        return fail(
            PEAKTAG_ERROR_USAGE,
            "peaktag_look_back() needs either `events` with their `event_size`, or `surface`");
    asked.peaks = asked.event_count = 0;
    history_search self = {.asked = &asked};
    name_list names = {0};
    pthread_mutex_lock(&instance->changing);
    int code = prepare(instance, &self, &names);
    if (code == PEAKTAG_OK)
        code = run_on_engine(instance, &self);
    bank_destroy(self.bank);
    pthread_mutex_unlock(&instance->changing);
    free(self.finds.items);
    names_free(&names);
    sized_write(request, asked.size, &asked, sizeof asked);
    return code;
}
