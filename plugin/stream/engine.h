/* The instance's thread. It starts jobs as samples arrive, picks finds from their results, and
 * publishes tags once no bank can add an earlier one. It works on one stretch at a time. */
#ifndef PLUGIN_STREAM_ENGINE_H
#define PLUGIN_STREAM_ENGINE_H

#include "plugin/stream/look_back.h"
#include "plugin/bank/bank.h"
#include "plugin/detect/events.h"
#include "plugin/search/jobs.h"

enum { EVENT_BATCH = 512 };

typedef struct {
    /* Fixed before it starts. */
    stream *stream;
    const settings *settings;
    const backend_host *host;
    backend_set *backends;

    /* Under the stream's lock. Others add banks at the head; only the engine takes any out. */
    bank *banks;
    bank *retired; /* no longer searched, and to be destroyed by another thread */
    threshold *new_thresholds;
    history_search *lookback; /* or NULL */
    bool stop;

    /* The thread's own. */
    pthread_t thread;
    bool running;
    threshold *thresholds;
    find_heap finds;
    feeder feeder;
    uint64_t number; /* of the stretch in hand, from 1 */
    stretch stretch;
    arrivals in;
    bank *in_hand;           /* the banks, as they were when `in` was read */
    history_search *looking; /* likewise */
    size_t tag_room;         /* in the stream's queue, likewise */
    uint64_t brought;        /* samples before this position have been in a job, or never will be */
    uint64_t final;          /* the index up to which samples have been let go */
    uint64_t settled;        /* the position after the last sample of any finished job */
    uint64_t non_finite;     /* counted and not yet published */
    int64_t arrived_ns;
    int64_t latency_ns, worst_latency_ns; /* of jobs, since they were last published */
    bool rested;
    bool fault_waits; /* for a sample to carry its event */
    find batch[EVENT_BATCH];
    tag tags[EVENT_BATCH];
} engine;

int engine_start(engine *self);

/* Waits for the jobs in flight, and discards them with all that is not yet published. */
void engine_stop(engine *self);

#endif
