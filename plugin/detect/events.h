/* Turns finds into the events that users see. */
#ifndef PLUGIN_DETECT_EVENTS_H
#define PLUGIN_DETECT_EVENTS_H

#include "host_dsp/pool.h"
#include "plugin/input/fetch.h"
#include "plugin/detect/finds.h"
#include "plugin/detect/threshold.h"
#include "plugin/stream/stream.h"

typedef struct {
    const stream *stream; /* for what is fixed at its creation */
    const stretch *stretch;
    const threshold *thresholds;
    thread_pool *pool;
    fetcher fetcher;
} event_maker;

/* Makes a tag of each find, but for peaks whose exact score misses the threshold. Returns how many
 * it made, or an error if their samples could not be fetched. */
int events_make(const event_maker *self, const find *finds, size_t count, tag *tags);

#endif
