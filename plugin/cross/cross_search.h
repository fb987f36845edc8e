/* One live reference's search of a span, a block at a time. A block's events are given only once
 * every channel is done, so one that fails can be searched again on another back end. */
#ifndef PLUGIN_CROSS_CROSS_SEARCH_H
#define PLUGIN_CROSS_CROSS_SEARCH_H

#include "plugin/cross/portrait.h"
#include "plugin/cross/pursuit.h"
#include "plugin/detect/traces.h"
#include "plugin/explain/events.h"

typedef struct {
    source *source;
    const span *in;
    const threshold *thresholds;
    lag_traces traces;
    sighting_list *sightings;
    bool is_watched; /* by a view */
} cross_goal;

typedef struct cross_search {
    struct cross_search *next; /* for its owner's list */
    uint64_t stretch;          /* likewise: the number, from 1, of the one that it is in */
    known_name name;
    cross_layout layout;
    pursuit work;
    portrait portrait;
    double *energies; /* [lag], of the windows with only the clutter out */
    _Atomic uint64_t host_bytes, device_bytes;

    uint64_t block;    /* the index of the next */
    uint64_t frontier; /* every event on a sample before this index has been made */
    int64_t latency_ns;
    scanner left; /* on a back end that has failed, to be closed with the rest */
} cross_search;

/* *made goes to cross_destroy() whether or not this succeeds. */
int cross_create(cross_search **made, const settings *wanted, const list_entry *entry,
                 name_list *names, const backend_host *host);
/* Destroys those that follow it in its list too. */
void cross_destroy(cross_search *list);

/* Moves to a back end, unless it is there. */
int cross_open(cross_search *self, backend *on);
void cross_close(cross_search *self);

void cross_begin(cross_search *self, const span *in);
/* Searches the next block if its samples are in, and waits for that. Returns IDLE or WORKED. */
int cross_step(cross_search *self, const cross_goal *goal);

/* The most samples that must follow a sample before its tags are final. */
uint64_t cross_delay(const cross_search *self);

#endif
