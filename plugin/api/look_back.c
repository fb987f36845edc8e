#include "plugin/stream/look_back.h"

#include "plugin/api/instance.h"
#include "plugin/limits.h"
#include "plugin/detect/pick.h"
#include "plugin/sized.h"
#include "plugin/search/surface.h"

static int hand_over_peaks(history_search *self, event_maker maker) {
    peaktag_lookback *asked = self->asked;
    maker.stretch = &self->stretch;
    maker.thresholds = &self->threshold;
    while (finds_next_index(&self->finds) < self->bank->frontier) {
        tag made;
        const int count = events_make(&maker, finds_next(&self->finds), 1, &made);
        TRY(count);
        finds_take(&self->finds);
        made.event.reference = asked->reference->name;
        if (count > 0 && asked->peaks++ < asked->max_events)
            sized_write((char *)asked->events + asked->event_count++ * asked->event_size,
                        asked->event_size, &made.event, sizeof made.event);
    }
    return PEAKTAG_OK;
}

static int collect(history_search *self, const picker *pick, double timeout) {
    bank *own = self->bank;
    const peaktag_lookback *asked = self->asked;
    const search_job *job = &own->jobs[own->oldest];
    search_result result;
    const int code = bank_collect(own, timeout, &result);
    if (code != PEAKTAG_OK)
        return code;
    if (!asked->surface)
        return pick_job(pick, own, job, &result);
    const surface_columns columns = {asked->offset, asked->column_lags, asked->columns};
    surface_paint(asked->surface, &columns, &own->plan, job, &result);
    own->searched = own->started;
    return PEAKTAG_OK;
}

int lookback_step(history_search *self, feeder *stages, event_maker maker) {
    bank *own = self->bank;
    const picker pick = {.finds = &self->finds, .thresholds = &self->threshold};
    search_job *job = bank_next_job(own);
    if (own->in_flight) {
        TRY(collect(self, &pick, maker.fetcher.timeout));
    } else if (jobs_next(own, &self->in, job)) {
        job->fresh = job->end;
        job->gate = self->asked->surface ? 0 : bank_gate(own, &self->threshold);
        TRY(feeder_make(stages, own->on.backend, job->end));
        TRY(bank_start(own));
    } else {
        TRY(pick_rest(&pick, own));
    }
    TRY(hand_over_peaks(self, maker));
    return own->frontier == UINT64_MAX ? PEAKTAG_END : PEAKTAG_OK;
}

static int prepare_surface(peaktag *instance, history_search *self, const settings *wanted,
                           name_list *names) {
    peaktag_lookback *asked = self->asked;
    frequency_grid grid = {.denominator = 1};
    const int code =
        surface_bank(&self->bank, *wanted, asked->reference, names, &instance->host, &grid);
    asked->frequencies = grid.count;
    asked->lowest = grid.lowest * wanted->sample_rate;
    asked->step = grid_step(&grid) * wanted->sample_rate;
    TRY(code);
    if (asked->columns == 0 || asked->max_cells / asked->columns / wanted->channels < grid.count)
        return fail(PEAKTAG_ERROR_USAGE,
                    "the surface needs `columns`, and `max_cells` for %u rows of them",
                    grid.count * wanted->channels);
    return PEAKTAG_OK;
}

static int prepare(peaktag *instance, history_search *self, name_list *names) {
    settings wanted = current_settings(instance);
    wanted.report = REPORT_PEAKS;
    self->threshold = threshold_of(&wanted);
    const peaktag_reference *given = self->asked->reference;
    TRY(self->asked->surface
            ? prepare_surface(instance, self, &wanted, names)
            : bank_create_one(&self->bank, &wanted, given, names, &instance->host));
    return bank_open(self->bank, current_backend(instance));
}

/* With the lock held: chooses the samples, and keeps the sink from writing over them. */
static void pin_history(stream *shared, history_search *self) {
    peaktag_lookback *asked = self->asked;
    const stretch *newest = stream_stretch(shared, shared->opened - 1);
    const bool any = shared->samples > 0;
    const uint64_t origin = any ? newest->begin - newest->index : 0;
    const uint64_t reach = stream_searchable(shared, newest, shared->written);
    const uint64_t held_end = any ? reach - origin : 0;
    const uint64_t held = any ? min_u64(shared->lookback, reach - newest->begin) : 0;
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

/* With the lock held. If only the pin kept the ring full, the caller may have pulled everything and
 * be waiting for more before it pushes again. */
static void unpin_history(stream *shared) {
    shared->unpinned |= shared->stalled && shared->pinned < shared->read - shared->lookback;
    shared->pinned = UINT64_MAX;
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
    unpin_history(shared);
    const int code =
        self->failure ? fail(self->failure, "%s", self->failure_message) : stream_failure(shared);
    stream_unlock(shared);
    bell_ring(&shared->for_source);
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
