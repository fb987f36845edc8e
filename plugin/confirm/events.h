/* Turns candidates into events, in two steps. Each candidate is first confirmed on its own, which
 * gives its detections. A detection is resolved once all its interferers are known.
 *
 *     candidates -> events_confirm() -> detections -> events_resolve() -> tags */
#ifndef PLUGIN_CONFIRM_EVENTS_H
#define PLUGIN_CONFIRM_EVENTS_H

#include "plugin/confirm/batch.h"

enum { EVENT_BATCH = 512 }; /* that are resolved at once */

typedef struct {
    uint64_t position; /* of the sample that carries it */
    peaktag_event event;
    reference_terms terms;
} tag;

/* What one span's searches have found. Starts zeroed. */
typedef struct {
    candidate_heap candidates;
    candidate_batch batch; /* that has been taken from those */
    detection_list detections;
} event_queue;

/* Whether either step has anything to do, once any tasks on the GPU have come back. */
bool events_are_ready(const event_queue *queue, const search_progress *now);

/* Whether the searches are to queue no more for now. While a GPU confirms one batch, they may fill
 * the next. */
bool events_hold_back(const event_queue *queue, const search_progress *now);

/* Works on a batch of candidates. It begins none while detections are ready to be resolved, and
 * leaves tasks in flight on a GPU unless it `waits`. Returns whether it did anything, or an error
 * after which it may be called again. */
int events_confirm(event_maker *self, event_queue *queue, const search_progress *now, bool waits);

/* How many detections can be resolved, up to `room`. */
size_t events_ready(const event_queue *queue, const search_progress *now, size_t room);

/* The index before which every tag will have been given, once that many are resolved. */
uint64_t events_final(const event_queue *queue, const search_progress *now, size_t count);

/* Resolves `count` detections, and returns how many tags they gave. */
size_t events_resolve(event_maker *self, event_queue *queue, const search_progress *now, tag *tags,
                      size_t count);

static inline size_t events_waiting(const event_queue *queue) {
    return queue->candidates.count + queue->batch.count + queue->detections.count -
           queue->detections.resolved;
}

/* Leaves it zeroed. */
void events_free(event_queue *queue);

#endif
