/* peaktag_scan(): searches some samples for one protocol, and weighs what it finds. */
#include "peaktag/protocols.h"
#include "plugin/api/instance.h"
#include "plugin/plain_locale.h"
#include "plugin/scan/evidence.h"
#include "plugin/scan/listing.h"
#include "plugin/settings/dwell.h"
#include "plugin/settings/protocol.h"
#include "plugin/sized.h"

enum { EVENTS_AT_A_TIME = 64, DWELLS = 2 };

typedef struct {
    peaktag *instance;
    scan_match *matches;
    size_t count, capacity;
} scan_run;

static void run_free(scan_run *self) {
    peaktag_close(self->instance);
    free(self->matches);
}

static int keep(scan_run *self, const peaktag_event *event) {
    if (self->count == self->capacity) {
        scan_match *more = reallocarray(self->matches, 2 * self->count + 1, sizeof *more);
        if (!more)
            return fail_memory("the peaks found");
        self->matches = more;
        self->capacity = 2 * self->count + 1;
    }
    scan_match *added = &self->matches[self->count++];
    *added = (scan_match){*event};
    for (const search *each = self->instance->search_list.searches; each; each = each->next)
        for (const bank_member *one = each->bank.members;
             one < each->bank.members + each->bank.plan.references; one++)
            if (strcmp(one->name.text, event->reference) == 0)
                *added = (scan_match){*event, event->has_errors ? one->word : NULL,
                                      each->bank.plan.length};
    return PEAKTAG_OK;
}

static int search_samples(scan_run *self, const char *next, size_t left, size_t sample_bytes) {
    peaktag_event events[EVENTS_AT_A_TIME];
    peaktag_output out = {sizeof out, events, EVENTS_AT_A_TIME, sizeof *events};
    for (int status = PEAKTAG_OK; status == PEAKTAG_OK;) {
        size_t taken = 0;
        TRY(left > 0 ? peaktag_push(self->instance, next, left, &taken)
                     : peaktag_drain(self->instance));
        next += taken * sample_bytes;
        left -= taken;
        TRY(status = peaktag_pull(self->instance, &out, taken > 0 ? 0 : PEAKTAG_FOREVER));
        for (size_t i = 0; i < out.event_count; i++)
            TRY(events[i].kind == PEAKTAG_EVENT_PEAK ? keep(self, &events[i]) : PEAKTAG_OK);
    }
    return PEAKTAG_OK;
}

static void report(const scan_run *self, peaktag_scan_request *into) {
    const scan_match *best = self->matches;
    for (const scan_match *each = self->matches; each < self->matches + self->count; each++) {
        best = each->event.peak_snr_db > best->event.peak_snr_db ? each : best;
        peaktag_event shown = each->event;
        shown.reference = NULL;
        if (into->events && into->event_count < into->max_events)
            sized_write((char *)into->events + into->event_count++ * into->event_size,
                        into->event_size, &shown, sizeof shown);
    }
    into->matches = self->count;
    into->frequency = best->event.frequency;
    into->peak_snr_db = best->event.peak_snr_db;
    into->length = best->length;
}

/* A word is judged by its errors. Any other waveform is judged by `pfa`, which is lowered so that
 * noise seldom gives one peak in the whole scan. */
static void lower_pfa(settings *wanted, uint64_t samples) {
    const reference_list *all = &wanted->references;
    const double trials = (double)samples * wanted->channels * all->count;
    for (const reference *each = all->items; each < all->items + all->count; each++)
        if (!each->word)
            wanted->pfa = fmin(wanted->pfa, SCAN_CHANCE / 10 / trials);
}

static uint64_t shortest_of(const reference_list *all) {
    uint64_t shortest = UINT64_MAX;
    for (const reference *each = all->items; each < all->items + all->count; each++)
        shortest = min_u64(shortest, each->length);
    return shortest;
}

static int prepare(settings *wanted, const peaktag_setup *setup, const char *path,
                   uint64_t samples) {
    TRY(settings_read_keys(wanted, setup));
    if (wanted->is_fixed || wanted->report == REPORT_BEST)
        return settings_fail(wanted, wanted->is_fixed ? "threshold" : "report",
                             "a scan weighs peaks that have passed `pfa`; remove `%s`",
                             wanted->is_fixed ? "threshold" : "report");
    wanted->is_scan = true;
    wanted->replaces_found = false;
    settings_clear_list(&wanted->entries, entry_table);
    TRY(protocol_read(wanted, strdup(path)));
    TRY(protocols_apply(wanted));
    dwell_derive(wanted);
    protocols_shorten_dwell(wanted, samples, DWELLS);
    TRY(settings_prepare(wanted, setup));
    lower_pfa(wanted, samples);
    return PEAKTAG_OK;
}

/* Satellites transmit all the time, so two dwells tell as much as many. */
static int scan(const peaktag_setup *setup, const char *path, peaktag_scan_request *request) {
    __attribute__((cleanup(settings_free))) settings wanted = {0};
    const int code = prepare(&wanted, setup, path, request->count);
    if (code < 0)
        return wanted.is_too_slow ? PEAKTAG_OK : code;
    const double dwell = wanted.period_samples * wanted.periods;
    const uint64_t needed = (uint64_t)(DWELLS * dwell + wanted.period_samples);
    if (request->count + 1 < needed || request->count < shortest_of(&wanted.references))
        return PEAKTAG_OK;
    request->was_tried = true;
    const size_t count = dwell > 0 ? min_u64(request->count, needed + 1) : request->count;
    __attribute__((cleanup(run_free))) scan_run run = {0};
    TRY(instance_open(&wanted, setup, &run.instance));
    peaktag_info info = {.size = sizeof info};
    TRY(peaktag_get_info(run.instance, &info));
    (void)snprintf(request->backend, sizeof request->backend, "%s", info.backend);
    TRY(search_samples(&run, request->samples, count, info.sample_bytes));
    const scan_terms terms = {run.instance->settings.protocols, info.sample_rate, count, dwell};
    if (run.count > 0 && evidence_holds(run.matches, run.count, &terms))
        report(&run, request);
    return PEAKTAG_OK;
}

int peaktag_scan(const peaktag_setup *setup, peaktag_scan_request *request) {
    USE_PLAIN_LOCALE;
    peaktag_setup known;
    TRY(SIZED_READ(peaktag_setup, planner_context, &known, setup));
    known.reference_count = 0;
    peaktag_scan_request asked;
    TRY(SIZED_READ(peaktag_scan_request, backend, &asked, request));
    if (!asked.samples && asked.count > 0)
        return fail_null("peaktag_scan");
    if (asked.events && asked.event_size < SIZE_THROUGH(peaktag_event, cause))
        return fail(PEAKTAG_ERROR_USAGE, "event_size is too small; set it to sizeof *events");
    char path[PATH_MAX];
    const int listed = listing_path(&known, asked.protocol, path, &(bool){false});
    if (listed != PEAKTAG_OK)
        return listed < 0 ? listed
                          : fail(PEAKTAG_ERROR_USAGE, "there is no protocol %u", asked.protocol);
    asked = (peaktag_scan_request){asked.size,   asked.protocol,   asked.samples,   asked.count,
                                   asked.events, asked.max_events, asked.event_size};
    TRY(scan(&known, path, &asked));
    sized_write(request, asked.size, &asked, sizeof asked);
    return PEAKTAG_OK;
}
