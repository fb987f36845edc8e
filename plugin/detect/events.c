#include "plugin/detect/events.h"

#include "plugin/detect/noise.h"

/* The exact score has float32 samples' rounding in it, so a perfect match may fall short of 1. */
#define SCORE_ROUNDING 1e-6

/* In place of a kind: the event has yet to be made. */
#define PENDING UINT32_MAX

typedef struct {
    const event_maker *maker;
    const find *finds;
    tag *tags;
    size_t count;
    bool has_earlier; /* the host has the windows before each peak's own */
} batch;

/* Finite at scores of 0 and 1 too. */
static double snr_db_of(double score) {
    return 10 * log10(fmax(score, 1e-15) / fmax(1 - score, SCORE_ROUNDING / 10));
}

static bool is_peak(const find *found) {
    return found->bank && !found->bank->plan.best;
}

static peak_site site_of(const event_maker *self, const find *found) {
    const stream *shared = self->stream;
    const uint64_t origin = self->stretch->begin - self->stretch->index;
    return (peak_site){.bank = found->bank,
                       .ring = &shared->searched,
                       .origin = origin,
                       .earliest =
                           max_u64(self->stretch->begin, origin + found->lag - shared->lookback),
                       .real_samples = format_is_real(shared->ring.format),
                       .lag = found->lag,
                       .dwell = found->dwell,
                       .row = found->row,
                       .bin = found->bin,
                       .score = found->score};
}

static void fill_peak(const batch *work, const find *found, uint32_t worker, peaktag_event *event) {
    const event_maker *self = work->maker;
    bool wants_earlier = false;
    peak_site site = site_of(self, found);
    site.worker = worker;
    site.wants_earlier = work->has_earlier ? NULL : &wants_earlier;
    const threshold *bar = threshold_at(self->thresholds, found->lag);
    if (bar->pfa > 0 && found->bank->plan.staged_names) /* a stage's score is no evidence */
        site.score = (float)refine_peak(&site).grid_score;
    const bool is_noise = bar->pfa > 0 && !noise_is_exceeded(&site, bar->pfa);
    if (wants_earlier)
        event->kind = PENDING;
    if (wants_earlier || is_noise)
        return;
    const peak_estimate peak = refine_peak(&site);
    if (bar->pfa == 0 && peak.grid_score < bar->score * (1 - SCORE_ROUNDING))
        return;
    event->kind = PEAKTAG_EVENT_PEAK;
    event->score = peak.score;
    event->frequency = peak.frequency * self->stream->sample_rate;
    event->fraction = peak.fraction;
    event->phase = peak.phase;
    event->gain = peak.gain;
    event->snr_db = snr_db_of(peak.score);
}

static void make_tag(void *context, size_t i, uint32_t worker) {
    const batch *work = context;
    const event_maker *self = work->maker;
    const find *found = &work->finds[i];
    if (work->tags[i].event.kind != PENDING)
        return;
    const sample_clock *clock = &self->stretch->clock;
    work->tags[i] = (tag){.position = self->stretch->begin + (found->index - self->stretch->index)};
    peaktag_event *event = &work->tags[i].event;
    event->offset = found->lag;
    event->has_time = clock->set && found->lag >= clock->index;
    if (event->has_time)
        event->time_ns = clock_time(clock, found->lag, self->stream->sample_rate);
    if (!found->bank) {
        event->kind = found->fault ? PEAKTAG_EVENT_FAULT : PEAKTAG_EVENT_GAP;
        event->lost = found->fault ? 0 : self->stretch->lost;
        event->cause = found->fault;
        return;
    }
    const bank_plan *plan = &found->bank->plan;
    event->channel = found->row / plan->references;
    event->reference = bank_member_of(found->bank, found->row)->name.text;
    if (!plan->best) {
        fill_peak(work, found, worker, event);
        return;
    }
    event->kind = PEAKTAG_EVENT_BEST;
    event->frame = found->index / plan->frame;
    event->score = found->score;
    event->frequency = grid_frequency(&plan->grid, found->bin) * self->stream->sample_rate;
}

/* The pending peaks' own windows, or those before them. */
static int fetch_windows(const batch *work, bool earlier) {
    fetcher fetching = work->maker->fetcher;
    for (size_t i = 0; i < work->count; i++) {
        if (work->tags[i].event.kind != PENDING || !is_peak(&work->finds[i]))
            continue;
        const peak_site site = site_of(work->maker, &work->finds[i]);
        const uint64_t length = site.bank->plan.length, own = site_position(&site, 0);
        const uint64_t end = site_position(&site, site.bank->plan.looks - 1) + length;
        const uint64_t before = min_u64(own - site.earliest, NOISE_WINDOWS * length);
        TRY(earlier ? fetch_searched(&fetching, own - before, own)
                    : fetch_searched(&fetching, own, end));
    }
    return fetch_wait(&fetching);
}

static void make_pending(batch *work) {
    uint64_t samples = 0;
    for (const find *found = work->finds; found < work->finds + work->count; found++)
        if (work->tags[found - work->finds].event.kind == PENDING && is_peak(found))
            samples += 2ULL * found->bank->plan.length * found->bank->plan.looks + 1024;
    pool_run(work->maker->pool, make_tag, work, work->count, samples);
}

/* Few peaks need the windows before their own, so a GPU is asked for those only then. */
int events_make(const event_maker *self, const find *finds, size_t count, tag *tags) {
    batch all = {self, finds, tags, count, !self->fetcher.from->keeps_samples};
    for (size_t i = 0; i < count; i++)
        tags[i].event.kind = PENDING;
    if (!all.has_earlier) {
        TRY(fetch_windows(&all, false));
        make_pending(&all);
        TRY(fetch_windows(&all, true));
        all.has_earlier = true;
    }
    make_pending(&all);

    int made = 0;
    for (size_t i = 0; i < count; i++)
        if (tags[i].event.kind != 0)
            tags[made++] = tags[i];
    return made;
}
