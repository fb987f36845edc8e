/* The stream's searches and their thresholds, which other threads change while the engine works.
 *
 * A change takes effect at the next sample to be pushed, which no job has seen, so the events do
 * not depend on the timing. Others add searches at the head, and only the engine takes any out. */
#ifndef PLUGIN_STREAM_SEARCH_LIST_H
#define PLUGIN_STREAM_SEARCH_LIST_H

#include "plugin/search/search.h"
#include "plugin/stream/stream.h"

typedef struct {
    stream *stream;
    search *_Atomic searches;
    threshold_setting *_Atomic arrived; /* newest first, for the engine to take */
    atomic_bool several;                /* references have been searched for at once */
    threshold_setting *thresholds;      /* the engine's */

    /* Others hold this to walk the list, and the sink never takes it. */
    pthread_mutex_t lock;
    threshold_setting newest;
    search *retired; /* no longer searched, and to be destroyed by another thread */
} search_list;

/* Starts from zeroed memory. search_list_destroy() follows whether or not this succeeds. */
int search_list_create(search_list *self, stream *shared, threshold_setting first);
void search_list_destroy(search_list *self);

/* The search for the live reference of that name, which lasts as long as the list; or NULL. */
search *search_list_find_live(search_list *self, const char *name);

/* These two give the index from which the change holds. */
int search_list_set_threshold(search_list *self, threshold_setting next, uint64_t *from);
/* Ends the reference of that name and starts the search, either of which may be absent. It takes
 * the search only if it succeeds. Calls do not overlap. */
int search_list_replace(search_list *self, const char *name, search *added, uint64_t *from);

/* Every change so far now holds from the first sample. Nothing else may be running. */
void search_list_reset(search_list *self);

/* [engine] Takes up the thresholds that have arrived. */
void search_list_take_thresholds(search_list *self);
/* [engine] Takes out the searches that can make no find from index `final` on. */
void search_list_retire(search_list *self, uint64_t final);

#endif
