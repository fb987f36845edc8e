/* Turns finds into the events that users see. */
#ifndef PLUGIN_DETECT_EVENTS_H
#define PLUGIN_DETECT_EVENTS_H

#include "host_dsp/pool.h"
#include "plugin/detect/finds.h"
#include "plugin/detect/threshold.h"
#include "plugin/input/source.h"

typedef struct {
    uint64_t position; /* of the sample that carries it */
    peaktag_event event;
} tag;

/* Starts with its first two fields set. Its scratch serves every bank, and goes to free(). */
typedef struct {
    source *source;
    thread_pool *pool;
    cf32 *scratch;
    size_t scratch_each; /* values for each worker */
} event_maker;

/* What the scratch grows to for a bank's peaks. */
uint64_t events_scratch_bytes(const event_maker *self, const bank *of);

/* Makes a tag of each find in a span, but for those that prove not to be peaks. Returns
 * how many it made, or an error. */
int events_make(event_maker *self, const span *in, const threshold *thresholds, const find *finds,
                size_t count, tag *tags);

#endif
