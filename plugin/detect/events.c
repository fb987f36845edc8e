#include "plugin/detect/events.h"

#include "plugin/detect/peak.h"

typedef struct {
    const event_maker *maker;
    const span *in;
    const threshold *thresholds;
    const find *finds;
    tag *tags;
} batch;

static bool is_peak(const find *found) {
    return found->bank && !found->bank->plan.best;
}

static peak_site site_of(const batch *work, const find *found) {
    return (peak_site){.bank = found->bank,
                       .rings = &work->maker->source->rings,
                       .origin = work->in->origin,
                       .stretch = work->in->stretch,
                       .lag = found->lag,
                       .dwell = found->dwell,
                       .row = found->row,
                       .bin = found->bin};
}

static void fill_peak(const batch *work, const find *found, uint32_t worker, peaktag_event *event) {
    const event_maker *self = work->maker;
    peak_site site = site_of(work, found);
    site.scratch = self->scratch + worker * self->scratch_each;
    const number_range windows = site_windows(&site, 0, found->bank->plan.looks - 1);
    if (found->excerpts && excerpts_next(found->excerpts, NULL, site_channel(&site), windows))
        site.excerpts = found->excerpts;
    if (found->excerpts
            ? peak_over_bar(&site, found, event)
            : peak_over_threshold(&site, threshold_at(work->thresholds, found->lag)->score, event))
        event->frequency *= self->source->map.sample_rate;
}

static void make_tag(void *context, size_t i, uint32_t worker) {
    const batch *work = context;
    const event_maker *self = work->maker;
    const find *found = &work->finds[i];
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

static size_t scratch_for(const bank *of) {
    return SITE_TRANSFORMS * (size_t)of->fft.size;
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

int events_make(event_maker *self, const span *in, const threshold *thresholds, const find *finds,
                size_t count, tag *tags) {
    batch all = {self, in, thresholds, finds, tags};
    uint64_t work = 0;
    for (const find *found = finds; found < finds + count; found++) {
        if (!is_peak(found))
            continue;
        const bank_plan *plan = &found->bank->plan;
        const peak_site site = site_of(&all, found);
        const number_range windows = site_windows(&site, 0, plan->looks - 1);
        TRY(grow_scratch(self, found->bank));
        TRY(source_ask(self->source, in->stretch, in->origin + (uint64_t)windows.first,
                       in->origin + (uint64_t)windows.end));
        work += 2ULL * plan->length * plan->looks + 1024;
    }
    TRY(source_await(self->source));
    pool_run(self->pool, make_tag, &all, count, work);

    int made = 0;
    for (size_t i = 0; i < count; i++)
        if (tags[i].event.kind != 0)
            tags[made++] = tags[i];
    return made;
}
