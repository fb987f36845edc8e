#include "plugin/confirm/events.h"

#include "plugin/confirm/ghosts.h"
#include "plugin/confirm/rivals.h"

enum { GHOST_PASSES = 4 };  /* over a reference, to cancel one signal from another */
enum { RIVALS_WORK = 256 }; /* in samples, to compare a word with its neighbours */
/* A batch spans at most one part, so that the others are filled and searched meanwhile. */
enum { PARTS_OF_RING = 4 };
/* A GPU needs thousands of candidates to fill it. The pool is quickest on what fits its caches. */
enum { GPU_BATCH = 4096, POOL_BATCH = 512 };

static uint64_t less(uint64_t index, uint64_t by) {
    return index - min_u64(index, by);
}

/* A dwell's signals may lie anywhere in its first period. */
static uint64_t earliest_from(const candidate_peak *next) {
    if (!next)
        return UINT64_MAX;
    return next->bank && bank_integrates(next->bank) ? bank_lag_of(next->bank, next->dwell)
                                                     : next->index;
}

/* No detection that is still to come lies before this index. */
static uint64_t known_before(const event_queue *queue, const search_progress *now) {
    const uint64_t index = min_u64(earliest_from(candidates_next(&queue->candidates)),
                                   earliest_from(queue->candidates.confirming));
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
           queue->batch.count > 0 || events_ready(queue, now, 1) > 0;
}

bool events_hold_back(const event_queue *queue, const search_progress *now) {
    return queue->batch.sent > 0 ? events_waiting(queue) > queue->batch.count + GPU_BATCH
                                 : events_are_ready(queue, now);
}

uint64_t events_final(const event_queue *queue, const search_progress *now, size_t count) {
    return min_u64(detections_index_after(&queue->detections, count),
                   resolvable_before(queue, now));
}

static bool share_a_dwell(const candidate_peak *a, const candidate_peak *b) {
    return candidate_is_peak(a) && candidate_is_peak(b) && bank_integrates(a->bank) &&
           a->dwell == b->dwell;
}

/* A batch holds whole dwells, however many candidates they have, so that the cancellation passes
 * depend on neither the timing nor the back end. */
static int take_batch(event_queue *queue, uint64_t before, uint64_t samples, size_t most) {
    candidate_heap *heap = &queue->candidates;
    candidate_batch *batch = &queue->batch;
    while (candidates_next_index(heap) < before) {
        TRY(RESERVE(&batch->candidates, batch->count + 1));
        candidate_peak *all = batch->candidates.items;
        const candidate_peak *next = candidates_next(heap);
        if (batch->count > 0 && !share_a_dwell(&all[batch->count - 1], next) &&
            (batch->count >= most || next->index - all->index >= samples))
            break;
        all[batch->count++] = candidates_take(heap);
    }
    const candidate_peak *all = batch->candidates.items;
    while (batch->count > 0 && heap->count > 0 &&
           share_a_dwell(&all[batch->count - 1], candidates_next(heap)) &&
           !share_a_dwell(all, candidates_next(heap)))
        TRY(candidates_add(heap, all[--batch->count]));
    return PEAKTAG_OK;
}

/* Each cancellation pass is 6 dB under the one before. A score stage leaves no score to go by. */
static void choose_passes(const search_progress *now, candidate_peak *batch, size_t count) {
    for (candidate_peak *first = batch, *end = batch; first < batch + count; first = end) {
        float highest = first->score;
        for (end = first + 1; end < batch + count && share_a_dwell(first, end); end++)
            highest = fmaxf(highest, end->score);
        for (candidate_peak *each = first; each < end; each++)
            if (candidate_is_prescreened(now, each) && !each->bank->plan.staged_names)
                each->pass =
                    (uint8_t)fminf(log2f(highest / each->score) / 2, CANCELLATION_PASSES - 1);
    }
}

static int begin_batch(const event_maker *self, event_queue *queue, const search_progress *now) {
    candidate_batch *batch = &queue->batch;
    TRY(take_batch(queue, confirmable_before(now), self->source->ring.capacity / PARTS_OF_RING,
                   offload_is_possible(self->source->backends) ? GPU_BATCH : POOL_BATCH));
    if (batch->count > 0)
        choose_passes(now, batch->candidates.items, batch->count);
    return PEAKTAG_OK;
}

int events_confirm(event_maker *self, event_queue *queue, const search_progress *now, bool waits) {
    if (queue->batch.count == 0 && events_ready(queue, now, 1) == 0)
        TRY(begin_batch(self, queue, now));
    int code = batch_confirm(&queue->batch, self, now, &queue->detections);
    while (waits && code >= 0 && queue->batch.count > 0) {
        eventcount_nap(NULL, 0, self->offload.began_ns);
        code = batch_confirm(&queue->batch, self, now, &queue->detections);
    }
    queue->candidates.confirming = queue->batch.count > 0 ? queue->batch.candidates.items : NULL;
    return code;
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
    cf32 *scratch = one->model->period_samples > 0 ? maker_scratch(self, worker) : alone;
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
    batch_free(&queue->batch);
    detections_free(&queue->detections);
    *queue = (event_queue){0};
}
