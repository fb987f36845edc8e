/* A channeliser on a back end, and its jobs in flight. */
#ifndef PLUGIN_SEARCH_CHANNEL_JOBS_H
#define PLUGIN_SEARCH_CHANNEL_JOBS_H

#include "host_dsp/common/channeliser.h"
#include "plugin/search/search.h"

typedef struct {
    backend *backend; /* or NULL */
    void *handle;
} opened_channeliser;

/* Starts from zeroed memory that has its plan. */
typedef struct {
    channeliser_plan plan;
    opened_channeliser current, failed;
    channeliser_shape shape;

    channeliser_job jobs[CHANNELISER_SLOTS];
    uint32_t oldest, in_flight;
    int64_t waiting_ns; /* as in a search */
} channel_jobs;

/* A second call is a failover, and follows channel_jobs_rewind(). Adds its memory to `shape`. */
int channel_jobs_open(channel_jobs *self, backend *on, bank_shape *shape);
void channel_jobs_close(channel_jobs *self);

static inline bool channel_jobs_have_room(const channel_jobs *self) {
    return self->in_flight < self->shape.slots;
}

/* Fills in where the job's input lies, and starts it. */
int channel_jobs_start(channel_jobs *self, const span *in, const search_goal *goal,
                       channeliser_job job);

/* Returns WORKED if the oldest job has finished, and else IDLE or an error. The job stays in flight
 * until channel_jobs_finish(). */
int channel_jobs_poll(const channel_jobs *self, channeliser_result *result);

static inline const channeliser_job *channel_jobs_oldest(const channel_jobs *self) {
    return &self->jobs[self->oldest];
}

void channel_jobs_finish(channel_jobs *self, const search_goal *goal,
                         const channeliser_result *result);

/* As a search's calls of those names. */
void channel_jobs_rewind(channel_jobs *self, const search_goal *goal);
bool channel_jobs_discard(channel_jobs *self);

#endif
