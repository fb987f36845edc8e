/* Prepares a look-back on the caller's thread, and has the engine run it. */
#include "plugin/api/instance.h"
#include "plugin/limits.h"
#include "plugin/sized.h"
#include "plugin/stream/history_readers.h"

static int prepare_surface(look_back *self, const settings *wanted, name_list *names,
                           const backend_host *host) {
    peaktag_lookback *asked = self->asked;
    frequency_grid grid = {.denominator = 1};
    search *made = NULL;
    TRY(stored_search_create(&made));
    self->searches = made;
    const int code = surface_bank(&made->bank, *wanted, asked->reference, names, host, &grid);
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
    peaktag_reference given;
    TRY(SIZED_READ(peaktag_reference, length, &given, self->asked->reference));
    settings wanted = current_settings_for(instance, given.name);
    const backend_host *host = &instance->backends.host;
    wanted.report = REPORT_PEAKS;
    self->threshold = threshold_of(&wanted);
    if (self->asked->surface)
        TRY(prepare_surface(self, &wanted, names, host));
    else
        TRY(searches_make_one(&self->searches, &(search_request){&wanted, names, host}, &given,
                              search_list_frequencies_of(&instance->search_list, given.name)));
    for (search *each = self->searches; each; each = each->next) {
        if (!self->asked->surface && !wanted.is_fixed)
            TRY(bank_allow_whitening(each->searched, ANY_REACH, true));
        TRY(search_open(each, instance->backends.current));
    }
    return PEAKTAG_OK;
}

static int run(peaktag *instance, look_back *self) {
    peaktag_lookback *asked = self->asked;
    const uint64_t from = min_u64(asked->from, MAX_INDEX);
    const uint64_t end = asked->count ? from + min_u64(asked->count, MAX_INDEX) : UINT64_MAX;
    self->in = history_pin(&instance->stream, from, end);
    const uint64_t samples = self->in.end - self->in.begin;
    asked->offset = self->in.begin;
    asked->lags = samples - min_u64(samples, self->searches->bank.plan.length - 1);
    if (asked->surface) {
        asked->column_lags = max_u64(1, divide_up(asked->lags, asked->columns));
        self->surface =
            (surface){asked->surface, {asked->offset, asked->column_lags, asked->columns}};
    }
    for (search *each = self->searches; each; each = each->next)
        search_begin(each, &self->in);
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
    search_destroy(self.searches);
    pthread_mutex_unlock(&instance->changing);
    events_free(&self.queue);
    names_free(&names);
    sized_write(request, asked.size, &asked, sizeof asked);
    return code;
}
