#include "plugin/confirm/events.h"

#include "plugin/confirm/ghosts.h"
#include "plugin/confirm/rivals.h"

enum { GHOST_PASSES = 4 };  /* over a reference, to cancel one signal from another */
enum { RIVALS_WORK = 256 }; /* in samples, to compare a word with its neighbours */
enum { PASSES = 5 };
/* A batch spans at most one part, so that the others are filled and searched meanwhile. */
enum { PARTS_OF_RING = 4 };

static uint64_t less(uint64_t index, uint64_t by) {
    return index - min_u64(index, by);
}

/* No detection that is still to come lies before this index. */
static uint64_t known_before(const event_queue *queue, const search_progress *now) {
    const candidate_peak *next = candidates_next(&queue->candidates);
    uint64_t index = candidates_next_index(&queue->candidates);
    if (next && next->bank && bank_integrates(next->bank))
        index = bank_lag_of(next->bank, next->dwell);
    return less(min_u64(index, now->horizon), now->reach.before);
}

static uint64_t confirmable_before(const search_progress *now) {
    return min_u64(less(now->horizon, now->reach.after), now->in->end);
}

static uint64_t resolvable_before(const event_queue *queue, const search_progress *now) {
    return min_u64(less(known_before(queue, now), now->reach.interferer_reach),
                   less(now->in->end, now->in->closed ? 0 : now->after_tag));
}

size_t events_ready(const event_queue *queue, const search_progress *now, size_t room) {
    const uint64_t before = resolvable_before(queue, now);
    size_t count = 0;
    while (count < room && detections_index_after(&queue->detections, count) < before)
        count++;
    return count;
}

bool events_are_ready(const event_queue *queue, const search_progress *now) {
    return candidates_next_index(&queue->candidates) < confirmable_before(now) ||
           events_ready(queue, now, 1) > 0;
}

uint64_t events_final(const event_queue *queue, const search_progress *now, size_t count) {
    return min_u64(detections_index_after(&queue->detections, count),
                   resolvable_before(queue, now));
}

static size_t scratch_for(const bank *of) {
    return max_u64(WINDOW_TRANSFORMS * (size_t)of->fft.size,
                   power_of_two_from(GHOST_SCRATCH * (size_t)of->plan.periods));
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
    confirm_context from;
    const candidate_peak **candidates;
    size_t count;
    detection *seen; /* `each` for each candidate */
    size_t each;
    atomic_bool failed;
} confirm_pass;

static void confirm_one(void *context, size_t i, uint32_t worker) {
    confirm_pass *work = context;
    const event_maker *self = work->maker;
    if (!confirm_candidate(&work->from, work->candidates[i],
                           self->scratch + worker * self->scratch_each,
                           work->seen + i * work->each))
        work->failed = true;
}

static int run_pass(event_maker *self, detection_list *into, confirm_pass *all) {
    const span *in = all->from.now->in;
    uint64_t work = 0;
    for (size_t i = 0; i < all->count; i++) {
        const candidate_peak *found = all->candidates[i];
        if (!candidate_is_peak(found))
            continue;
        TRY(grow_scratch(self, found->bank));
        if (source_must_fetch(self->source)) {
            const number_range extent = confirm_extent(&all->from, found);
            TRY(source_ask(self->source, in->stretch, in->origin + (uint64_t)extent.first,
                           in->origin + (uint64_t)extent.end));
        }
        work += confirm_work(found);
        all->each = max_u64(all->each, confirm_most_detections(all->from.now, found));
    }
    TRY(source_await(self->source));
    TRY(detections_reserve(into, all->count * all->each));
    all->seen = into->items + into->count;
    pool_run(self->pool, confirm_one, all, all->count, work);
    (all->failed ? detections_discard : detections_merge)(into, all->count * all->each);
    return all->failed ? fail_memory("the peaks found") : PEAKTAG_OK;
}

static bool share_a_dwell(const candidate_peak *a, const candidate_peak *b) {
    return candidate_is_peak(a) && candidate_is_peak(b) && bank_integrates(a->bank) &&
           a->dwell == b->dwell;
}

/* A batch ends between dwells, so that the prescreen does not depend on the timing. */
static int take_batch(candidate_heap *candidates, uint64_t before, uint64_t samples,
                      candidate_peak *batch) {
    int count = 0;
    while (count < EVENT_BATCH && candidates_next_index(candidates) < before &&
           (count == 0 || candidates_next_index(candidates) - batch->index < samples ||
            share_a_dwell(&batch[count - 1], candidates_next(candidates))))
        batch[count++] = candidates_take(candidates);
    while (count > 0 && candidates->count > 0 &&
           share_a_dwell(&batch[count - 1], candidates_next(candidates)) &&
           !share_a_dwell(batch, candidates_next(candidates)))
        TRY(candidates_add(candidates, batch[--count]));
    return count;
}

/* Each cancellation pass is 6 dB under the one before. A score stage leaves no score to go by, and
 * a candidate that was put back keeps its pass. */
static void choose_passes(const search_progress *now, candidate_peak *batch, size_t count) {
    for (candidate_peak *first = batch, *end = batch; first < batch + count; first = end) {
        float highest = first->score;
        for (end = first + 1; end < batch + count && share_a_dwell(first, end); end++)
            highest = fmaxf(highest, end->score);
        for (candidate_peak *each = first; each < end; each++)
            if (each->pass == 0 && candidate_is_prescreened(now, each) &&
                !each->bank->plan.staged_names)
                each->pass = (uint8_t)fminf(log2f(highest / each->score) / 2, PASSES - 1);
    }
}

int events_confirm(event_maker *self, event_queue *queue, const search_progress *now) {
    if (events_ready(queue, now, 1) > 0)
        return 0;
    const int count = take_batch(&queue->candidates, confirmable_before(now),
                                 self->source->ring.capacity / PARTS_OF_RING, self->batch);
    if (count <= 0)
        return count;
    choose_passes(now, self->batch, (size_t)count);
    const candidate_peak *chosen[EVENT_BATCH];
    int code = PEAKTAG_OK;
    for (int number = 0; number < PASSES; number++) {
        confirm_pass all = {self, {self->source, now, &queue->detections}, chosen, .each = 1};
        for (const candidate_peak *each = self->batch; each < self->batch + count; each++)
            if (each->pass == number)
                all.candidates[all.count++] = each;
        if (code == PEAKTAG_OK && all.count > 0)
            code = run_pass(self, &queue->detections, &all);
        for (size_t i = 0; code < 0 && i < all.count; i++)
            TRY(candidates_add(&queue->candidates, *all.candidates[i]));
    }
    return code < 0 ? code : count;
}

typedef struct {
    const event_maker *maker;
    const detection_list *all;
    const span *in;
    tag *tags;
} resolve_batch;

static void resolve_one(void *context, size_t i, uint32_t worker) {
    const resolve_batch *work = context;
    const event_maker *self = work->maker;
    const detection *one = &work->all->items[work->all->resolved + i];
    peaktag_event *event = &work->tags[i].event;
    work->tags[i] = (tag){work->in->origin + one->index, one->event, one->terms};
    event->has_time = work->in->clock.set && event->offset >= work->in->clock.index;
    if (event->has_time)
        event->time_ns = clock_time(&work->in->clock, event->offset, self->source->map.sample_rate);
    const detection_span near = detections_near(work->all, one->index);
    if (one->is_hidden || rivals_outrank(one, near.items, near.count))
        event->kind = 0;
    if (!one->model || event->kind == 0)
        return;
    cf32 alone[GHOST_SCRATCH]; /* only a dwell's candidates are sure to have grown the scratch */
    cf32 *scratch =
        one->model->period_samples > 0 ? self->scratch + worker * self->scratch_each : alone;
    const bool stands = !is_ghost(one, near.items, near.count, scratch);
    event->stronger = stands ? signals_over(one, near.items, near.count, scratch) : 0;
    if (!stands || event->stronger >= self->source->backends->wanted->overlap)
        event->kind = 0;
}

size_t events_resolve(event_maker *self, event_queue *queue, const search_progress *now, tag *tags,
                      size_t count) {
    detection_list *all = &queue->detections;
    size_t made = 0;
    uint64_t work = 0;
    for (size_t i = 0; i < count; i++) {
        const signal_model *model = all->items[all->resolved + i].model;
        work += all->items[all->resolved + i].word.reach > 0 ? RIVALS_WORK : 0;
        work += model && model->period_samples > 0 ? GHOST_PASSES * model->length : 0;
    }
    pool_run(self->pool, resolve_one, &(resolve_batch){self, all, now->in, tags}, count, work);
    all->resolved += count;
    if (count > 0)
        detections_forget(all, events_final(queue, now, 0));
    for (size_t i = 0; i < count; i++)
        if (tags[i].event.kind != 0)
            tags[made++] = tags[i];
    return made;
}

void events_free(event_queue *queue) {
    candidates_free(&queue->candidates);
    detections_free(&queue->detections);
    *queue = (event_queue){0};
}
