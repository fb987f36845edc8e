/* Prepares a look-back on the caller's thread, and has the engine run it. */
#include "plugin/api/instance.h"
#include "plugin/limits.h"
#include "plugin/sized.h"
#include "plugin/stream/history_readers.h"

static int prepare_surface(look_back *self, const settings *wanted, name_list *names,
                           const backend_host *host) {
    peaktag_lookback *asked = self->asked;
    frequency_grid grid = {.denominator = 1};
    const int code =
        surface_bank(&self->search->bank, *wanted, asked->reference, names, host, &grid);
    asked->frequencies = grid.count;
    asked->lowest = grid.lowest * wanted->sample_rate;
    asked->step = grid_step(&grid) * wanted->sample_rate;
    TRY(code);
    const size_t rows = (size_t)grid.count * wanted->channels;
    if (asked->columns == 0 || asked->max_cells / asked->columns < rows)
        return fail(PEAKTAG_ERROR_USAGE,
                    "the surface needs `columns`, and `max_cells` for %zu rows of them", rows);
    memset(asked->surface, 0, rows * asked->columns * sizeof(float));
    return PEAKTAG_OK;
}

static int prepare(peaktag *instance, look_back *self, name_list *names) {
    settings wanted = current_settings(instance);
    const backend_host *host = &instance->backends.host;
    wanted.report = REPORT_PEAKS;
    self->threshold = threshold_of(&wanted);
    TRY(stored_search_create(&self->search));
    TRY(self->asked->surface
            ? prepare_surface(self, &wanted, names, host)
            : bank_make_one(&self->search->bank, &wanted, self->asked->reference, names, host));
    if (!self->asked->surface && !wanted.is_fixed)
        TRY(bank_allow_whitening(&self->search->bank, ANY_REACH, true));
    return search_open(self->search, instance->backends.current);
}

static int run(peaktag *instance, look_back *self) {
    peaktag_lookback *asked = self->asked;
    const uint64_t from = min_u64(asked->from, MAX_INDEX);
    const uint64_t end = asked->count ? from + min_u64(asked->count, MAX_INDEX) : UINT64_MAX;
    self->in = history_pin(&instance->stream, from, end);
    const uint64_t samples = self->in.end - self->in.begin;
    asked->offset = self->in.begin;
    asked->lags = samples - min_u64(samples, self->search->bank.plan.length - 1);
    if (asked->surface) {
        asked->column_lags = max_u64(1, divide_up(asked->lags, asked->columns));
        self->surface =
            (surface){asked->surface, {asked->offset, asked->column_lags, asked->columns}};
    }
    search_begin(self->search, &self->in);
    const int code = engine_look_back(&instance->engine, self);
    history_unpin(&instance->stream);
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
    look_back self = {.asked = &asked};
    name_list names = {0};
    pthread_mutex_lock(&instance->changing);
    int code = prepare(instance, &self, &names);
    if (code == PEAKTAG_OK)
        code = run(instance, &self);
    search_destroy(self.search);
    pthread_mutex_unlock(&instance->changing);
    events_free(&self.queue);
    names_free(&names);
    sized_write(request, asked.size, &asked, sizeof asked);
    return code;
}
