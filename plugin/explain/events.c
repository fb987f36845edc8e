#include "plugin/explain/events.h"

#include "plugin/explain/ghosts.h"
#include "plugin/explain/separate.h"

/* Of one signal's fit, and of taking it out of another's, in samples that a thread goes through. */
enum { FIT_TRANSFORMS = 12, FIT_PASSES = 3, GHOST_PASSES = 4 };

/* Of its score. Ghosts are never so far over the bar that a lower hit could be hidden by one. */
#define LEAST_RIVAL 0.25

typedef struct {
    event_maker *maker;
    const search_progress *now;
    sighting *seen; /* `each` for each find */
    size_t each;
    atomic_bool failed;
} batch;

static uint64_t less(uint64_t index, uint64_t by) {
    return index - min_u64(index, by);
}

/* No sighting that is still to come lies before this index. */
static uint64_t known_before(const event_queue *queue, const search_progress *now) {
    const find *next = queue->finds.count > 0 ? finds_next(&queue->finds) : NULL;
    uint64_t index = next ? next->index : UINT64_MAX;
    if (next && next->bank && bank_integrates(next->bank))
        index = bank_lag_of(next->bank, next->dwell);
    return less(min_u64(index, now->horizon), now->reach.before);
}

static uint64_t sighted_before(const search_progress *now) {
    return min_u64(less(now->horizon, now->reach.after), now->in->end);
}

static uint64_t judged_before(const event_queue *queue, const search_progress *now) {
    return min_u64(less(known_before(queue, now), now->reach.company),
                   less(now->in->end, now->in->closed ? 0 : now->after_tag));
}

size_t events_ready(const event_queue *queue, const search_progress *now, size_t room) {
    const uint64_t before = judged_before(queue, now);
    size_t count = 0;
    while (count < room && sightings_index_after(&queue->sightings, count) < before)
        count++;
    return count;
}

bool events_are_ready(const event_queue *queue, const search_progress *now) {
    return finds_next_index(&queue->finds) < sighted_before(now) || events_ready(queue, now, 1) > 0;
}

uint64_t events_final(const event_queue *queue, const search_progress *now, size_t count) {
    return min_u64(sightings_index_after(&queue->sightings, count), judged_before(queue, now));
}

static bool is_peak(const find *found) {
    return found->bank && !found->bank->plan.best;
}

static bool is_explained(const find *found) {
    return found->height > 0 || found->bank->overlap > 1;
}

/* Those within its reach that were searched for the same reference, under the same threshold. */
static number_range lags_about(const search_progress *now, const find *found) {
    const bank *of = found->bank;
    const threshold *bar = threshold_at(now->thresholds, found->lag);
    const uint64_t reach = is_explained(found) ? of->reach : 0;
    uint64_t first =
        max_u64(less(found->lag, reach), max_u64(of->from, min_u64(bar->from, found->lag)));
    uint64_t end = min_u64(found->lag + reach + 1, bar->next ? bar->next->from : UINT64_MAX);
    if (bank_integrates(of)) {
        first = max_u64(first, bank_lag_of(of, found->dwell));
        end = min_u64(end, bank_lag_of(of, found->dwell) + plan_dwell_lags(&of->plan));
    }
    first = max_u64(first, now->in->begin);
    end = min_u64(end, now->in->end - of->plan.length + 1);
    end = min_u64(end, bank_member_of(of, found->row)->until);
    return (number_range){(int64_t)first, (int64_t)end};
}

static peak_site site_of(const batch *work, const find *found) {
    return (peak_site){.bank = found->bank,
                       .rings = &work->maker->source->rings,
                       .excerpts = found->excerpts,
                       .origin = work->now->in->origin,
                       .stretch = work->now->in->stretch,
                       .lag = found->lag,
                       .dwell = found->dwell,
                       .lags = lags_about(work->now, found),
                       .row = found->row,
                       .bin = found->bin};
}

/* Returns false if memory runs out. */
static bool sight_signals(const batch *work, const find *found, peak_site site, sighting *seen) {
    const double least = threshold_at(work->now->thresholds, found->lag)->score;
    if (!is_explained(found)) {
        peak_over_threshold(&site, least, &seen->event);
        return true;
    }
    suspect first = {site};
    if (bank_has_company(found->bank, work->now->several)) {
        seen->model = first.model = model_allocate(found->bank);
        if (!first.model)
            return false;
    }
    if (!peak_choose(&first, found, least))
        return true;
    const double noise = peak_residue(&first).power;
    if (found->height > 0 && peak_is_partial(&first, noise))
        return true;
    if (found->bank->overlap > 1)
        return separate_signals(&first, found, least, seen);
    peak_describe(&first, noise, seen);
    return true;
}

/* One find stands for all of a dwell's period, and may prove a ghost. So its rivals are sighted
 * too, and the highest that stands is reported. */
static bool keeps_rivals(const search_progress *now, const find *found) {
    const bank *of = found->bank;
    return found->height > 0 && of->overlap == 1 && bank_integrates(of) &&
           of->reach >= plan_dwell_lags(&of->plan) && bank_has_company(of, now->several);
}

static bool sight_peak(const batch *work, const find *found, cf32 *scratch, sighting *seen) {
    const uint32_t rivals = keeps_rivals(work->now, found) ? found->rival_count : 0;
    find each = *found;
    for (uint32_t i = 0; each.score >= found->score * LEAST_RIVAL; i++) {
        peak_site site = site_of(work, &each);
        site.scratch = scratch;
        if (!sight_signals(work, &each, site, &seen[i]))
            return false;
        if (i == rivals)
            break;
        each.lag = found->rivals[i].lag;
        each.bin = found->rivals[i].bin;
        each.score = found->rivals[i].score;
        each.rival_count = 0;
    }
    return true;
}

static void sight_other(const find *found, peaktag_event *event) {
    event->offset = found->lag;
    if (!found->bank) {
        event->kind = found->fault ? PEAKTAG_EVENT_FAULT : PEAKTAG_EVENT_GAP;
        event->lost = found->lost;
        event->cause = found->fault;
        return;
    }
    event->kind = PEAKTAG_EVENT_BEST;
    event->frame = found->index / found->bank->plan.frame;
    event->score = found->score;
    event->frequency = grid_frequency(&found->bank->plan.grid, found->bin);
}

static void label(const batch *work, const find *found, sighting *seen) {
    const double rate = work->maker->source->map.sample_rate;
    const bank *of = found->bank;
    peaktag_event *event = &seen->event;
    seen->index = is_peak(found) ? event->offset : found->index;
    seen->order = found->order;
    event->frequency *= rate;
    event_set_time(event, &work->now->in->clock, rate);
    if (!of)
        return;
    event->channel = found->row / of->plan.references;
    event->reference = bank_member_of(of, found->row)->name.text;
    if (is_peak(found))
        event->cn0_dbhz = cn0_dbhz_of(event->peak_snr_db, of->plan.length / rate) -
                          10 * log10(1 - bank_member_of(of, found->row)->aliased);
    seen->own_turn = carg(bank_member_of(of, found->row)->fraction.carrier);
    seen->company = seen->index + (bank_integrates(of) ? of->company : of->plan.length);
    seen->spacing = of->overlap > 1 || keeps_rivals(work->now, found) ? of->spacing : 0;
}

static void sight(void *context, size_t i, uint32_t worker) {
    batch *work = context;
    const event_maker *self = work->maker;
    const find *found = &self->batch[i];
    sighting *seen = work->seen + i * work->each;
    if (is_peak(found)) {
        if (!sight_peak(work, found, self->scratch + worker * self->scratch_each, seen))
            work->failed = true;
    } else {
        sight_other(found, &seen->event);
    }
    for (size_t k = 0; k < work->each; k++)
        if (seen[k].event.kind != 0)
            label(work, found, &seen[k]);
}

static size_t scratch_for(const bank *of) {
    return max_u64(SITE_TRANSFORMS * (size_t)of->fft.size,
                   power_of_two_from(GHOST_SCRATCH * (size_t)of->plan.looks));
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

static uint64_t work_for(const find *found) {
    const bank *of = found->bank;
    const uint64_t passes = (uint64_t)FIT_PASSES * of->plan.length * of->plan.looks + 1024;
    const uint64_t rescans = of->overlap > 1 ? of->plan.grid.count + FIT_TRANSFORMS : 0;
    return passes + (is_explained(found) ? (FIT_TRANSFORMS + 4 * rescans) * of->fft.size : 0);
}

static int sight_batch(event_maker *self, sighting_list *into, const search_progress *now,
                       size_t count) {
    batch all = {self, now, .each = 1};
    uint64_t work = 0;
    for (const find *found = self->batch; found < self->batch + count; found++) {
        if (!is_peak(found))
            continue;
        const peak_site site = site_of(&all, found);
        const number_range extent = site_extent(&site);
        TRY(grow_scratch(self, found->bank));
        TRY(source_ask(self->source, now->in->stretch, now->in->origin + (uint64_t)extent.first,
                       now->in->origin + (uint64_t)extent.end));
        work += work_for(found);
        all.each = max_u64(all.each, keeps_rivals(now, found) ? 1U + found->rival_count
                                                              : separate_most(found->bank));
    }
    TRY(source_await(self->source));
    TRY(sightings_reserve(into, count * all.each));
    all.seen = into->items + into->count;
    pool_run(self->pool, sight, &all, count, work);
    (all.failed ? sightings_discard : sightings_merge)(into, count * all.each);
    return all.failed ? fail_memory("the peaks found") : (int)count;
}

int events_sight(event_maker *self, event_queue *queue, const search_progress *now) {
    size_t count = 0;
    if (events_ready(queue, now, 1) > 0)
        return 0;
    while (count < EVENT_BATCH && finds_next_index(&queue->finds) < sighted_before(now))
        self->batch[count++] = finds_take(&queue->finds);
    const int code = count > 0 ? sight_batch(self, &queue->sightings, now, count) : 0;
    for (size_t i = 0; code < 0 && i < count; i++)
        TRY(finds_add(&queue->finds, self->batch[i]));
    return code;
}

typedef struct {
    const event_maker *maker;
    const sighting_list *all;
    uint64_t origin;
    tag *tags;
} hearing;

static void judge(void *context, size_t i, uint32_t worker) {
    const hearing *work = context;
    const event_maker *self = work->maker;
    const sighting *one = &work->all->items[work->all->judged + i];
    peaktag_event *event = &work->tags[i].event;
    work->tags[i] = (tag){work->origin + one->index, one->event, one->own_turn};
    if (!one->model)
        return;
    const sighting_list *all = work->all;
    cf32 *scratch = self->scratch + worker * self->scratch_each;
    const bool stands = !one->is_hidden && !is_ghost(one, all->items, all->count, scratch);
    event->stronger = stands ? signals_over(one, all->items, all->count, scratch) : 0;
    if (!stands || event->stronger >= self->source->backends->wanted->overlap)
        event->kind = 0;
}

size_t events_judge(event_maker *self, event_queue *queue, const search_progress *now, tag *tags,
                    size_t count) {
    sighting_list *all = &queue->sightings;
    size_t made = 0;
    uint64_t work = 0;
    for (size_t i = 0; i < count; i++) {
        const signal_model *model = all->items[all->judged + i].model;
        work += model && model->period > 0 ? GHOST_PASSES * model->length : 0;
    }
    pool_run(self->pool, judge, &(hearing){self, all, now->in->origin, tags}, count, work);
    all->judged += count;
    if (count > 0)
        sightings_forget(all, events_final(queue, now, 0));
    for (size_t i = 0; i < count; i++)
        if (tags[i].event.kind != 0)
            tags[made++] = tags[i];
    return made;
}

void events_free(event_queue *queue) {
    free(queue->finds.items);
    sightings_free(&queue->sightings);
    *queue = (event_queue){0};
}
