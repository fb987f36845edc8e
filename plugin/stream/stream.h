/* What the caller's threads and the engine share: how far each has come through the ring, and the
 * tags that wait to be pulled.
 *
 *     read - history       read           final              written
 *     | kept as history    | to be pulled | being searched   | free ...
 *
 * These are positions (backend/ring.h). Only a pull frees room, so a caller that does not pull is
 * held back and nothing is dropped. `lock` guards the source's timeline and the fields after it. It
 * is taken only in this folder, and never held across a copy, a wait or a back end's call. */
#ifndef PLUGIN_STREAM_STREAM_H
#define PLUGIN_STREAM_STREAM_H

#include <pthread.h>

#include "plugin/confirm/events.h"
#include "plugin/detect/traces.h"

enum { TAG_CAPACITY = 4096, BURST_SAMPLES = 1 << 22 };

/* The sink's state. */
typedef struct {
    size_t reserved;
    bool drained, stalled;
    bool unpinned;   /* a look-back's end has made room for a stalled sink: wake the caller */
    int64_t woke_ns; /* when samples last came to an engine that was asleep */
} inlet;

/* How far the engine and peaktag_pull() have come. */
typedef struct {
    uint64_t read, final;
    uint64_t read_index;
    uint64_t reading, searching; /* the numbers of the stretches that those positions are in */
    uint64_t tags_in, tags_out;
} outlet;

/* The history's other readers. A look-back holds the sink back, and a view does not. */
typedef struct {
    uint64_t pinned; /* a look-back needs the samples from here on; or UINT64_MAX */
    uint32_t views;
    span settled;         /* the newest samples that a finished job has read */
    uint64_t intact_from; /* searched samples before this position may have been written over */
} history_readers;

typedef struct {
    uint64_t peaks, non_finite, stalls;
    int64_t latency_ns, worst_latency_ns;
} counters;

typedef struct {
    source source;
    tag *tags;        /* a queue of TAG_CAPACITY */
    size_t most_tags; /* in it at once */
    uint32_t burst_length;
    cf32 *bursts; /* [most_tags][burst_length], or NULL */
    lag_traces traces;
    bool spin;
    eventcount for_engine, for_caller;

    pthread_mutex_t lock;
    inlet in;
    outlet out;
    history_readers others;
    counters counted;
    lasting_error failure;
    int descriptor; /* an eventfd, kept up to date once `polled` */
    bool polled, readable;
} stream;

/* Starts from zeroed memory, with its source made. stream_destroy() follows either way. */
int stream_create(stream *self, const settings *wanted);
void stream_destroy(stream *self);

/* Starts again at index 0, unless it has failed. Nothing else may be running. */
int stream_reset(stream *self);

/* Fills in the facts and counters that are the stream's. */
void stream_inform(stream *self, peaktag_info *info);

static inline void stream_lock(stream *self) {
    pthread_mutex_lock(&self->lock);
}

/* Updates the descriptor, and unlocks. */
void stream_unlock(stream *self);

/* The burst buffer of tag `number`. */
static inline cf32 *stream_burst(const stream *self, uint64_t number) {
    return self->bursts + number % self->most_tags * self->burst_length;
}

/* With the lock held. */
bool stream_has_ended(const stream *self);

#endif
