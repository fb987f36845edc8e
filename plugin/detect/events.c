#include "plugin/detect/events.h"

#include "plugin/detect/noise.h"

/* The exact score has float32 samples' rounding in it, so a perfect match may fall short of 1. */
#define SCORE_ROUNDING 1e-6

/* In place of a kind: the event has yet to be made. */
#define PENDING UINT32_MAX

typedef struct {
    const event_maker *maker;
    const span *in;
    const threshold *thresholds;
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

static peak_site site_of(const batch *work, const find *found) {
    const source *from = work->maker->source;
    const uint64_t origin = work->in->origin;
    return (peak_site){.bank = found->bank,
                       .ring = &from->rings.searched,
                       .origin = origin,
                       .earliest =
                           max_u64(origin + work->in->begin, origin + found->lag - from->history),
                       .real_samples = format_is_real(from->ring.format),
                       .lag = found->lag,
                       .dwell = found->dwell,
                       .row = found->row,
                       .bin = found->bin,
                       .score = found->score};
}

static void fill_peak(const batch *work, const find *found, uint32_t worker, peaktag_event *event) {
    const event_maker *self = work->maker;
    bool wants_earlier = false;
    peak_site site = site_of(work, found);
    site.scratch = self->scratch + worker * self->scratch_each;
    site.wants_earlier = work->has_earlier ? NULL : &wants_earlier;
    const threshold *bar = threshold_at(work->thresholds, found->lag);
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
    event->frequency = peak.frequency * self->source->map.sample_rate;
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
    const sample_clock *clock = &work->in->clock;
    work->tags[i] = (tag){.position = work->in->origin + found->index};
    peaktag_event *event = &work->tags[i].event;
    event->offset = found->lag;
    event->has_time = clock->set && found->lag >= clock->index;
    if (event->has_time)
        event->time_ns = clock_time(clock, found->lag, self->source->map.sample_rate);
    if (!found->bank) {
        event->kind = found->fault ? PEAKTAG_EVENT_FAULT : PEAKTAG_EVENT_GAP;
        event->lost = found->lost;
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
    event->frequency = grid_frequency(&plan->grid, found->bin) * self->source->map.sample_rate;
}

/* The pending peaks' own windows, or those before them. */
static int fetch_windows(const batch *work, bool earlier) {
    source *from = work->maker->source;
    for (size_t i = 0; i < work->count; i++) {
        if (work->tags[i].event.kind != PENDING || !is_peak(&work->finds[i]))
            continue;
        const peak_site site = site_of(work, &work->finds[i]);
        const uint64_t length = site.bank->plan.length, own = site_position(&site, 0);
        const uint64_t end = site_position(&site, site.bank->plan.looks - 1) + length;
        const uint64_t before = min_u64(own - site.earliest, NOISE_WINDOWS * length);
        TRY(earlier ? source_ask(from, own - before, own) : source_ask(from, own, end));
    }
    return source_await(from);
}

static void make_pending(batch *work) {
    uint64_t samples = 0;
    for (const find *found = work->finds; found < work->finds + work->count; found++)
        if (work->tags[found - work->finds].event.kind == PENDING && is_peak(found))
            samples += 2ULL * found->bank->plan.length * found->bank->plan.looks + 1024;
    pool_run(work->maker->pool, make_tag, work, work->count, samples);
}

static size_t scratch_for(const bank *of) {
    return SCRATCH_TRANSFORMS * (size_t)of->fft.size;
}

uint64_t events_scratch_bytes(const event_maker *self, const bank *of) {
    return of->plan.best ? 0 : scratch_for(of) * pool_workers(self->pool) * sizeof(cf32);
}

static int grow_scratch(event_maker *self, const bank *of) {
    if (scratch_for(of) <= self->scratch_each)
        return PEAKTAG_OK;
    free(self->scratch);
    self->scratch = vector_allocate(events_scratch_bytes(self, of), 1);
    self->scratch_each = self->scratch ? scratch_for(of) : 0;
    return self->scratch ? PEAKTAG_OK : fail_memory("the peaks found");
}

/* Few peaks need the windows before their own, so a GPU is asked for those only then. */
int events_make(event_maker *self, const span *in, const threshold *thresholds, const find *finds,
                size_t count, tag *tags) {
    batch all = {self, in, thresholds, finds, tags, count, !source_must_ask(self->source)};
    for (size_t i = 0; i < count; i++)
        if (is_peak(&finds[i]))
            TRY(grow_scratch(self, finds[i].bank));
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
