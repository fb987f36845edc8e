#include "plugin/search/events.h"

#include "plugin/search/noise.h"

/* The exact score has float32 samples' rounding in it, so a perfect match may fall short of 1. */
#define SCORE_ROUNDING 1e-6

typedef struct {
    const event_maker *maker;
    const find *finds;
    tag *tags;
} batch;

/* Finite at scores of 0 and 1 too. */
static double snr_db_of(double score) {
    return 10 * log10(fmax(score, 1e-15) / fmax(1 - score, SCORE_ROUNDING / 10));
}

static void fill_peak(const event_maker *self, const find *found, uint32_t worker,
                      peaktag_event *event) {
    const stream *shared = self->stream;
    const uint64_t origin = self->stretch->begin - self->stretch->index;
    const peak_site site = {
        .bank = found->bank,
        .ring = &shared->searched,
        .origin = origin,
        .earliest = max_u64(self->stretch->begin, origin + found->lag - shared->lookback),
        .real_samples = format_is_real(shared->ring.format),
        .lag = found->lag,
        .dwell = found->dwell,
        .row = found->row,
        .bin = found->bin,
        .score = found->score,
        .worker = worker};
    const threshold *bar = threshold_at(self->thresholds, found->lag);
    if (bar->pfa > 0 && !noise_is_exceeded(&site, bar->pfa))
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
        fill_peak(self, found, worker, event);
        return;
    }
    event->kind = PEAKTAG_EVENT_BEST;
    event->frame = found->index / plan->frame;
    event->score = found->score;
    event->frequency = grid_frequency(&plan->grid, found->bin) * self->stream->sample_rate;
}

size_t events_make(const event_maker *self, const find *finds, size_t count, tag *tags) {
    uint64_t work = 0;
    for (size_t i = 0; i < count; i++)
        if (finds[i].bank && !finds[i].bank->plan.best)
            work += 2ULL * finds[i].bank->plan.length * finds[i].bank->plan.looks + 1024;
    batch all = {self, finds, tags};
    pool_run(self->pool, make_tag, &all, count, work);

    size_t made = 0;
    for (size_t i = 0; i < count; i++)
        if (tags[i].event.kind != 0)
            tags[made++] = tags[i];
    return made;
}
