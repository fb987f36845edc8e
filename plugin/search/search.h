/* One bank's search of one span: it cuts jobs, gives them to a back end, and turns what comes back
 * into finds or a surface. The stream, a look-back and a view each drive one.
 *
 * It has no thread and no lock, and never waits:
 *
 *     search_begin(one, &in);
 *     while (!search_is_done(one) && search_step(one, &in, &goal) >= 0)
 *         continue; */
#ifndef PLUGIN_SEARCH_SEARCH_H
#define PLUGIN_SEARCH_SEARCH_H

#include "plugin/detect/pick.h"
#include "plugin/input/source.h"
#include "plugin/search/surface.h"

/* What a step did. Negative values are error codes. */
enum { IDLE = 0, WORKED = 1 };

/* A bank as a back end has it. */
typedef struct {
    backend *backend; /* or NULL */
    void *handle;
    bool paints; /* the handle is a painter's */
    bank_shape shape;
} placement;

/* Where a search's samples come from, and where its results go. */
typedef struct {
    source *source; /* NULL for samples that a finished job has read already */
    bool counts;    /* the samples that it is the first to read */
    pick_target picks;
    surface *surface; /* if set, it takes the place of the picks */
} search_goal;

typedef struct search {
    struct search *_Atomic next; /* for its owner's list */
    uint64_t stretch;            /* likewise: the number, from 1, of the one that it is in */
    bank bank;
    placement placements[2]; /* the second is taken when the first's back end fails */
    placement *_Atomic on;
    picker picker;

    uint64_t started, searched; /* counts that are in jobs, and that have come back */
    uint64_t frontier;          /* every find on a sample before this index has been made */
    search_job jobs[BACKEND_MAX_SLOTS];
    bool for_scores[BACKEND_MAX_SLOTS]; /* the job gives s(n), and the next weighs the same lags */
    search_job to_weigh;                /* that next one, until it starts; or one of no lags */
    int64_t started_ns[BACKEND_MAX_SLOTS];
    uint32_t oldest, in_flight;
    int64_t waiting_ns; /* since when the oldest job has had the back end to itself */
    int64_t latency_ns; /* of the last job to come back */
} search;

/* The caller then makes its bank. *made goes to search_destroy() whether or not this succeeds. */
int search_create(search **made);
/* Destroys those that follow it in its list too. */
void search_destroy(search *list);

int search_open(search *self, backend *on);
/* Likewise, on the back end's painter, which keeps the surface until it is shown. */
int search_open_painter(search *self, backend *on, uint32_t channel, uint32_t columns);
void search_close(search *self);

/* Leaves a back end that has failed, and goes on from its last finished job on the current one. */
int search_follow(search *self, const search_goal *goal);

void search_begin(search *self, const span *in);
/* Starts a job, if there are the samples and a slot for one. */
int search_start(search *self, const span *in, const search_goal *goal);
/* Starts a job and collects one, as far as it can. The span may have grown since the last step. */
int search_step(search *self, const span *in, const search_goal *goal);
/* Nothing is waiting, so the back end may work ahead. */
int search_rest(const search *self);
/* Collects a job in flight and discards it. Returns whether any is left. */
bool search_discard(search *self);

static inline bool search_is_done(const search *self) {
    return self->frontier == UINT64_MAX;
}

/* The samples that the largest job moves on by. */
static inline uint64_t search_batch(const search *self) {
    const job_limit limit = self->on->shape.limit;
    return (uint64_t)limit.runs * limit.lags * self->bank.plan.looks;
}

#endif
