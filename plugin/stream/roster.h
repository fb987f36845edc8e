/* The stream's searches and their thresholds, which other threads change while the engine works.
 *
 * A change takes effect at the next sample to be pushed, which no job has seen, so the events do
 * not depend on the timing. Others add searches at the head, and only the engine takes any out. */
#ifndef PLUGIN_STREAM_ROSTER_H
#define PLUGIN_STREAM_ROSTER_H

#include "plugin/search/search.h"
#include "plugin/stream/stream.h"

typedef struct {
    stream *stream;
    search *_Atomic searches;
    threshold *_Atomic arrived; /* newest first, for the engine to take */
    atomic_bool several;        /* references have been searched for at once */
    threshold *thresholds;      /* the engine's */

    /* Others hold this to walk the list, and the sink never takes it. */
    pthread_mutex_t lock;
    threshold newest;
    search *retired; /* no longer searched, and to be destroyed by another thread */
} roster;

/* Starts from zeroed memory. roster_destroy() follows whether or not this succeeds. */
int roster_create(roster *self, stream *shared, threshold first);
void roster_destroy(roster *self);

/* The search for the live reference of that name, which lasts as long as the list; or NULL. */
search *roster_find_live(roster *self, const char *name);

/* These two give the index from which the change holds. */
int roster_set_threshold(roster *self, threshold next, uint64_t *from);
/* Ends the reference of that name and starts the search, either of which may be absent. It takes
 * the search only if it succeeds. Calls do not overlap. */
int roster_replace(roster *self, const char *name, search *added, uint64_t *from);

/* Every change so far now holds from the first sample. Nothing else may be running. */
void roster_reset(roster *self);

/* [engine] Takes up the thresholds that have arrived. */
void roster_take_thresholds(roster *self);
/* [engine] Takes out the searches that can make no find from index `final` on. */
void roster_retire(roster *self, uint64_t final);

#endif
