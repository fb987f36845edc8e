/* What the sink, the engine and the source share: the ring, its stretches and the event queue.
 *
 *     read - lookback      read           final              written
 *     | kept as history    | to be pulled | being searched   | free ...
 *
 * These are positions (seam/ring.h). Only the source frees room, so a caller that does not pull is
 * held back and nothing is dropped. `lock` guards every field but the ring's bytes, the bells and
 * those fixed at creation, and is never held across a copy, a wait or a back end's call. */
#ifndef PLUGIN_STREAM_STREAM_H
#define PLUGIN_STREAM_STREAM_H

#include <pthread.h>

#include "host_dsp/math/conditioner.h"
#include "plugin/runtime/eventcount.h"
#include "plugin/error.h"
#include "seam/backend.h"

enum { STRETCH_CAPACITY = 256, EVENT_CAPACITY = 4096 };

#define STILL_OPEN UINT64_MAX

/* The time of one sample, from which that of every later one is counted. */
typedef struct {
    bool set;
    uint64_t index;
    int64_t time_ns;
} sample_clock;

/* An unbroken run of samples. Each is searched on its own. */
typedef struct {
    uint64_t begin, end; /* positions; `end` is STILL_OPEN until a gap or a drain */
    uint64_t index;      /* of the sample at `begin` */
    bool after_gap;
    uint64_t lost;
    sample_clock clock;
} stretch;

/* The samples of a stretch that are there to be searched. */
typedef struct {
    uint64_t origin;     /* position - index */
    uint64_t begin, end; /* indices */
    bool closed;         /* no more will come */
    bool flush;          /* a last, partial frame is to be searched now */
} arrivals;

typedef struct {
    uint64_t position; /* of the sample that carries it */
    peaktag_event event;
} tag;

typedef struct {
    /* Fixed at creation, but for stream_abandon_searched(). */
    sample_ring ring;
    sample_ring conditioned; /* the same ring, unless the conditioner makes a copy */
    sample_ring searched;    /* the same as that, unless there are stages on samples */
    conditioner conditioner; /* whose means are the sink's alone */
    float *scores;           /* s(n) at each of the ring's samples and channels, or NULL */
    uint64_t lookback;
    uint64_t stage_history, stage_delay; /* the first is kept too, behind the history */
    bool on_device;                      /* the GPU has the input, and `ring` only its shape */
    double sample_rate;
    bool spin;

    pthread_mutex_t lock;
    bell for_engine, for_source;
    uint64_t read, final, written;
    uint64_t pinned; /* a look back needs the samples from here on; or UINT64_MAX */
    uint64_t read_index;

    int64_t written_ns; /* when samples last came to an engine that was asleep */

    /* For views, which read without holding the sink back. */
    uint32_t views;
    arrivals settled;     /* the newest samples that a finished job has read */
    uint64_t intact_from; /* searched samples before this position may have been written over */

    /* Stretches are numbered as they open, and kept until the source has passed them. */
    stretch stretches[STRETCH_CAPACITY];
    uint64_t opened, searching, reading;
    bool open;    /* the newest stretch takes the next sample */
    stretch next; /* the next sample's index and clock, and any gap before it */
    bool drained;
    size_t reserved;
    bool stalled;
    bool unpinned; /* a stalled sink has room again, which no output would tell a waiting caller */

    tag *tags; /* a queue of EVENT_CAPACITY */
    uint64_t tags_in, tags_out;

    int descriptor; /* an eventfd, kept up to date once `polled` */
    bool polled, readable;

    int failure;
    char failure_message[MESSAGE_CAPACITY];
    uint64_t samples, peaks, gaps, non_finite, stalls;
    int64_t latency_ns, worst_latency_ns;
} stream;

/* The fixed fields other than memory are set before this call.
 * stream_destroy() follows whether or not it succeeds. */
int stream_create(stream *self, bool with_scores, bool with_stages);
/* A GPU that has hung may still read the ring, which is then left to it. */
void stream_destroy(stream *self, bool ring_in_use);
uint64_t stream_bytes(const stream *self);

/* [engine] Moves `searched` to new memory, where a GPU that has hung cannot write late. */
int stream_abandon_searched(stream *self);

/* Starts again at index 0. Nothing else may be running. */
void stream_reset(stream *self);

static inline void stream_lock(stream *self) {
    pthread_mutex_lock(&self->lock);
}

/* Brings the descriptor up to date first. */
void stream_unlock(stream *self);

static inline stretch *stream_stretch(stream *self, uint64_t number) {
    return &self->stretches[number % STRETCH_CAPACITY];
}

static inline ring_pair stream_rings(const stream *self) {
    return (ring_pair){self->conditioned, self->searched};
}

/* The position before which a stretch can be searched, when `written` is as given. The stages hold
 * its newest samples back until it ends. */
static inline uint64_t stream_searchable(const stream *self, const stretch *of, uint64_t written) {
    return of->end != STILL_OPEN ? of->end : max_u64(of->begin, written - self->stage_delay);
}

/* With the lock held: */
bool stream_has_ended(const stream *self);
bool stream_has_output(const stream *self);
int stream_failure(const stream *self); /* PEAKTAG_OK, or the code with its message set */

int64_t clock_time(const sample_clock *clock, uint64_t index, double sample_rate);

#endif
