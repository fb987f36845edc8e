/* The stream's searches and their thresholds, which other threads change while the engine works.
 *
 * A change takes effect at the next sample to be pushed, which no job has seen, so the events do
 * not depend on the timing. Other threads add searches at the head; only the engine removes any. */
#ifndef PLUGIN_STREAM_SEARCH_LIST_H
#define PLUGIN_STREAM_SEARCH_LIST_H

#include "plugin/search/search.h"
#include "plugin/stream/stream.h"

typedef struct {
    stream *stream;
    search *_Atomic searches;
    threshold_setting *arrived, *last_arrived; /* a queue for the engine, under the stream's lock */
    atomic_bool several;                       /* two or more references have been in use at once */
    threshold_setting *thresholds;             /* the engine's */

    /* Other threads hold this lock to walk the list. The sink never takes it. */
    pthread_mutex_t lock;
    threshold_setting newest;
    search *retired; /* no longer searched, and to be destroyed by another thread */
} search_list;

/* Starts from zeroed memory. search_list_destroy() follows whether or not this succeeds. */
int search_list_create(search_list *self, stream *shared, threshold_setting first);
void search_list_destroy(search_list *self);

/* The search for the live reference of that name, which lasts as long as the list; or NULL. */
search *search_list_find_live(search_list *self, const char *name);

/* The frequencies that the entry of a stored reference of that name has of its own; or NULL. */
const frequency_settings *search_list_frequencies_of(search_list *self, const char *name);

/* This call and the next set *from to the index from which the change holds. */
int search_list_set_threshold(search_list *self, threshold_setting next, uint64_t *from);
/* Ends the reference of that name and starts a list of searches, either of which may be absent. It
 * takes them only if it succeeds. Calls do not overlap. */
int search_list_replace(search_list *self, const char *name, search *added, uint64_t *from);

/* Every change so far now holds from the first sample. Nothing else may be running. */
void search_list_reset(search_list *self);

/* [engine] Takes out the searches that can have no candidate from index `final` on. */
void search_list_retire(search_list *self, uint64_t final);

#endif
