/* Confirms a batch of candidates, on the pool's threads or on a GPU. */
#ifndef PLUGIN_CONFIRM_BATCH_H
#define PLUGIN_CONFIRM_BATCH_H

#include "host_dsp/pool.h"
#include "plugin/confirm/offload.h"
#include "plugin/confirm/tasks.h"
#include "plugin/growing.h"

/* Starts with its first two fields set, and the rest zeroed. */
typedef struct {
    source *source;
    thread_pool *pool;
    cf32 *scratch;       /* which serves every bank */
    size_t scratch_each; /* values for each worker */
    growing candidates, peaks, tasks, dwell_models;
    offload_times times;
} event_maker;

void maker_free(event_maker *self);

/* What the scratch grows to for a bank's peaks. */
uint64_t maker_scratch_bytes(const event_maker *self, const bank *of);

static inline cf32 *maker_scratch(const event_maker *self, uint32_t worker) {
    return self->scratch + worker * self->scratch_each;
}

/* Confirms those of the candidates that belong to one cancellation pass, and merges their
 * detections. After an error it has merged none. */
int batch_confirm(event_maker *self, const search_progress *now, const candidate_peak *candidates,
                  size_t count, uint8_t pass, detection_list *into);

#endif
