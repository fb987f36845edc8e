/* Confirms a batch of candidates, on the pool's threads or on a GPU. A call that fails keeps
 * what was confirmed before, and the batch can go on after a failover. */
#ifndef PLUGIN_CONFIRM_BATCH_H
#define PLUGIN_CONFIRM_BATCH_H

#include "host_dsp/pool.h"
#include "plugin/confirm/offload.h"
#include "plugin/confirm/tasks.h"
#include "plugin/growing.h"

enum { CANCELLATION_PASSES = 5 };

/* Starts with its first two fields set, and the rest zeroed. */
typedef struct {
    source *source;
    thread_pool *pool;
    cf32 *scratch;       /* which serves every bank */
    size_t scratch_each; /* values for each worker */
    GROWING(const signal_model *) dwell_models;
    GROWING(peak_task) tasks; /* that were last sent to the GPU */
    offloader offload;
} event_maker;

/* One task of a candidate. */
typedef struct {
    const candidate_peak *found;
    uint32_t number;
    bool is_ghost;
} listed_peak;

/* Starts zeroed. */
typedef struct {
    GROWING(candidate_peak) candidates; /* in order */
    size_t count;                       /* 0 once all have been confirmed */
    uint8_t passes;                     /* that have been begun */
    GROWING(listed_peak) peaks;         /* of the last of those */
    size_t listed, confirmed;
    size_t sent; /* of the rest, which are on the GPU */
} candidate_batch;

void maker_free(event_maker *self);

/* What the scratch grows to for a bank's peaks. */
uint64_t maker_scratch_bytes(const event_maker *self, const bank *of);

static inline cf32 *maker_scratch(const event_maker *self, uint32_t worker) {
    return self->scratch + worker * self->scratch_each;
}

/* Goes on until the batch is done, or waits for the GPU. Merges the detections as they come.
 * Returns whether it did anything, or an error. */
int batch_confirm(candidate_batch *self, event_maker *maker, const search_progress *now,
                  detection_list *into);

void batch_free(candidate_batch *self);

#endif
