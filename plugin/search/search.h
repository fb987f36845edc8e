/* A search of one span for the references of one bank. It gives work to a back end, and queues the
 * candidates or detections that come of it. Stored references, their sub-bands, their symbols and
 * live references have a kind of search each. The stream, a look-back and a view all drive them
 * through these calls.
 *
 * A search has no thread and no lock, and never waits for a job:
 *
 *     search_begin(one, &in);
 *     while (!search_is_done(one) && search_step(one, &in, &goal) >= 0)
 *         continue; */
#ifndef PLUGIN_SEARCH_SEARCH_H
#define PLUGIN_SEARCH_SEARCH_H

#include "plugin/confirm/detection_list.h"
#include "plugin/detect/pick.h"
#include "plugin/input/source.h"
#include "plugin/search/surface.h"

/* What a step did. An error code is negative. */
enum { IDLE = 0, WORKED = 1 };

/* A search's state on one back end. */
typedef struct {
    backend *backend; /* or NULL */
    void *handle;
    void (*close)(void *handle);
    bank_shape shape;
} placement;

/* Where a search's samples come from, and where its results go. */
typedef struct {
    source *source; /* NULL for samples that a finished job has read already */
    bool counts;    /* it counts non-finite samples that no job has read before */
    pick_target picks;
    detection_list *detections; /* for a search that fits its own peaks */
    surface *surface;           /* if set, the scores go here, and no peaks are picked */
    bool several;               /* as in search_progress */
    bool has_views;
} search_goal;

/* What a search needs of the ring, in samples. */
typedef struct {
    uint64_t behind; /* that it reads before its first lag */
    uint64_t
        settling;   /* before a lag, that its result depends on; a GPU or a failover rereads it */
    uint64_t delay; /* the most that must follow a sample before its tags are final */
    uint64_t steady_delay; /* the same, after the start of a stretch */
    uint64_t in_jobs;      /* in the jobs that it may have in flight, and in one more */
    uint64_t dc_samples;   /* the least time constant of remove_dc */
} search_needs;

typedef struct search search;

/* Each kind of search fills in this table. */
typedef struct {
    /* Fills in the rest of a placement that has its back end. */
    int (*open)(search *self, placement *at);
    /* Forgets the work in flight, which a back end that has failed will not finish. */
    void (*rewind)(search *self, const search_goal *goal);
    void (*free)(search *self);
    void (*begin)(search *self, const span *in);
    int (*step)(search *self, const span *in, const search_goal *goal);
    bool (*discard)(search *self); /* polls a job in flight, to drop it; false if it cannot */
    search_needs (*needs)(const search *self, bool is_cfar);
    /* Writes its plan for people to read. */
    void (*describe)(const search *self, const settings *wanted, FILE *out);

    /* The rest are optional. Starts a job if it can, and collects none. */
    int (*start)(search *self, const span *in, const search_goal *goal);
    /* No samples are waiting, so the back end may work ahead. */
    int (*rest)(const search *self);
    /* For a search that keeps its own surface, as no view could make it again from the ring. Any
     * thread may call these two. */
    int (*open_view)(search *self, peaktag_view_setup *setup);
    int (*paint)(search *self, uint32_t channel, uint32_t columns, peaktag_picture *picture);
    /* How long its driver should spin for an answer before it sleeps. */
    int64_t spin_ns;
} search_kind;

/* Each kind's own struct starts with this. */
struct search {
    const search_kind *kind;
    search *_Atomic next; /* for its owner's list */
    uint64_t stretch;     /* for its owner: the number, from 1, of its stretch */
    bank bank;
    bank *searched; /* the bank that the back end runs: that one, one at a lower rate, or NULL */
    placement placements[2]; /* the second is used when the first's back end fails */
    placement *_Atomic on;

    uint64_t frontier;  /* all of its results before this index have been queued */
    uint32_t in_flight; /* jobs on the back end */
    int64_t waiting_ns; /* since when the oldest of them has had the back end to itself */
    int64_t latency_ns; /* of the last job to finish; its owner clears it */
};

/* Allocates a kind's struct of `size` bytes, zeroed. The caller then makes its bank. */
int search_create(search **made, const search_kind *kind, size_t size);
/* Destroys the search and all that follow it in its list. */
void search_destroy(search *list);

int search_open(search *self, backend *on);
void search_close(search *self);

/* After a failover, moves the search to the current back end, from its last finished job on. */
int search_follow(search *self, const search_goal *goal);

static inline void search_begin(search *self, const span *in) {
    self->kind->begin(self, in);
}

/* Does all that it can without waiting. The span may have grown since the last step. */
static inline int search_step(search *self, const span *in, const search_goal *goal) {
    return self->kind->step(self, in, goal);
}

static inline bool search_is_done(const search *self) {
    return self->frontier == UINT64_MAX;
}

#endif
