#include "plugin/explain/events.h"

#include "plugin/explain/ghosts.h"

enum { GHOST_PASSES = 4 }; /* over a reference, to take one signal out of another */
enum { WAVES = 5 };
/* A batch spans at most one of these, so that the others are filled and searched meanwhile. */
enum { PARTS_OF_RING = 4 };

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

typedef struct {
    const event_maker *maker;
    outlook from;
    const find **finds;
    size_t count;
    sighting *seen; /* `each` for each find */
    size_t each;
    atomic_bool failed;
} wave;

static void sight(void *context, size_t i, uint32_t worker) {
    wave *work = context;
    const event_maker *self = work->maker;
    if (!sight_find(&work->from, work->finds[i], self->scratch + worker * self->scratch_each,
                    work->seen + i * work->each))
        work->failed = true;
}

static int sight_wave(event_maker *self, sighting_list *into, wave *all) {
    const span *in = all->from.now->in;
    uint64_t work = 0;
    for (size_t i = 0; i < all->count; i++) {
        const find *found = all->finds[i];
        if (!find_is_peak(found))
            continue;
        const number_range extent = sight_extent(&all->from, found);
        TRY(grow_scratch(self, found->bank));
        TRY(source_ask(self->source, in->stretch, in->origin + (uint64_t)extent.first,
                       in->origin + (uint64_t)extent.end));
        work += sight_work(found);
        all->each = max_u64(all->each, sight_most(all->from.now, found));
    }
    TRY(source_await(self->source));
    TRY(sightings_reserve(into, all->count * all->each));
    all->seen = into->items + into->count;
    pool_run(self->pool, sight, all, all->count, work);
    (all->failed ? sightings_discard : sightings_merge)(into, all->count * all->each);
    return all->failed ? fail_memory("the peaks found") : PEAKTAG_OK;
}

static bool share_a_dwell(const find *a, const find *b) {
    return find_is_peak(a) && find_is_peak(b) && bank_integrates(a->bank) && a->dwell == b->dwell;
}

/* It ends between dwells, so that how a find is sifted does not depend on the timing. */
static int take_batch(find_heap *finds, uint64_t before, uint64_t samples, find *batch) {
    int count = 0;
    while (count < EVENT_BATCH && finds_next_index(finds) < before &&
           (count == 0 || finds_next_index(finds) - batch->index < samples ||
            share_a_dwell(&batch[count - 1], finds_next(finds))))
        batch[count++] = finds_take(finds);
    while (count > 0 && finds->count > 0 && share_a_dwell(&batch[count - 1], finds_next(finds)) &&
           !share_a_dwell(batch, finds_next(finds)))
        TRY(finds_add(finds, batch[--count]));
    return count;
}

/* Each wave is 6 dB under the one before. A score stage leaves no score to go by, and a find that
 * was put back keeps its wave. */
static void choose_waves(const search_progress *now, find *batch, size_t count) {
    for (find *first = batch, *end = batch; first < batch + count; first = end) {
        float highest = first->score;
        for (end = first + 1; end < batch + count && share_a_dwell(first, end); end++)
            highest = fmaxf(highest, end->score);
        for (find *each = first; each < end; each++)
            if (each->wave == 0 && find_is_sifted(now, each) && !each->bank->plan.staged_names)
                each->wave = (uint8_t)fminf(log2f(highest / each->score) / 2, WAVES - 1);
    }
}

int events_sight(event_maker *self, event_queue *queue, const search_progress *now) {
    if (events_ready(queue, now, 1) > 0)
        return 0;
    const int count = take_batch(&queue->finds, sighted_before(now),
                                 self->source->ring.capacity / PARTS_OF_RING, self->batch);
    if (count <= 0)
        return count;
    choose_waves(now, self->batch, (size_t)count);
    const find *chosen[EVENT_BATCH];
    int code = PEAKTAG_OK;
    for (int number = 0; number < WAVES; number++) {
        wave all = {self, {self->source, now, &queue->sightings}, chosen, .each = 1};
        for (const find *each = self->batch; each < self->batch + count; each++)
            if (each->wave == number)
                all.finds[all.count++] = each;
        if (code == PEAKTAG_OK && all.count > 0)
            code = sight_wave(self, &queue->sightings, &all);
        for (size_t i = 0; code < 0 && i < all.count; i++)
            TRY(finds_add(&queue->finds, *all.finds[i]));
    }
    return code < 0 ? code : count;
}

typedef struct {
    const event_maker *maker;
    const sighting_list *all;
    const span *in;
    tag *tags;
} hearing;

static void judge(void *context, size_t i, uint32_t worker) {
    const hearing *work = context;
    const event_maker *self = work->maker;
    const sighting *one = &work->all->items[work->all->judged + i];
    peaktag_event *event = &work->tags[i].event;
    work->tags[i] = (tag){work->in->origin + one->index, one->event, one->own_turn};
    event->has_time = work->in->clock.set && event->offset >= work->in->clock.index;
    if (event->has_time)
        event->time_ns = clock_time(&work->in->clock, event->offset, self->source->map.sample_rate);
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
    pool_run(self->pool, judge, &(hearing){self, all, now->in, tags}, count, work);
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
