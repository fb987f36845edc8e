/* The instance's thread. It steps the stream's searches as samples arrive, and publishes tags once
 * none of them can add an earlier one. It works on one stretch at a time. */
#ifndef PLUGIN_STREAM_ENGINE_H
#define PLUGIN_STREAM_ENGINE_H

#include "plugin/confirm/bursts.h"
#include "plugin/stream/look_back.h"
#include "plugin/stream/search_list.h"

typedef struct {
    /* Fixed before it starts. */
    stream *stream;
    search_list *search_list;
    burst_cutter cutter;
    bool flushes; /* it searches a partial frame when the input pauses */

    /* Set by other threads. */
    look_back *_Atomic looking; /* until it is done */
    atomic_bool stop;

    /* The thread's own. */
    pthread_t thread;
    bool running;
    event_maker maker;
    event_queue queue;
    uint64_t stretch; /* the number, from 1, of the stretch being searched */
    span in;
    search *searches; /* this and the next three are read with `in` */
    bool several;     /* as in search_list */
    size_t tag_room;  /* in the stream's queue */
    bool is_watched;  /* a view is open */
    uint64_t final;   /* the index up to which samples have been released */
    int64_t arrived_ns;
    int64_t latency_ns, worst_latency_ns;
    bool rested;
    bool fault_waits; /* a fault's event has no sample to go on yet */
    tag tags[EVENT_BATCH];
} engine;

int engine_start(engine *self);

/* Waits for the jobs in flight, and discards them with all that is not yet published. */
void engine_stop(engine *self);

/* Has the engine run a look-back whose samples are pinned, and waits for that. One at a time. */
int engine_look_back(engine *self, look_back *request);

#endif
