/* A back end's calls for a live reference. It correlates one block of the reference channel with
 * another channel, and keeps the delay-Doppler map. docs/live.md has the method.
 *
 *     other channel - filters * reference channel = residual
 *     residual x each batch of the block          = [batch][lag]
 *     an FFT across the batches                   = [lag][bin], the map
 *
 * The block and the residual lose their spectral lines first, by rules/lines.h.
 *
 * scan() makes the map and returns its sums and highest cells. peek() returns a few areas of it. A
 * block's first scan is of its own channel, from lag 0. That one reads the block and keeps it. */
#ifndef BACKEND_CROSS_H
#define BACKEND_CROSS_H

#include "backend/ring.h"

typedef struct {
    uint32_t length, channel; /* of the blocks */
    uint32_t batch, batches;  /* samples in each, of which the last may have fewer; their number */
    uint32_t size;            /* of a batch's transform, which holds it at every lag */
    uint32_t lags, bins;      /* of the map. Bin b is b / (bins * batch) cycles a sample. */
    int32_t first_bin;        /* of the grid, which wraps round the map */
    uint32_t rows;            /* bins in the grid */

    /* Every filter has its taps at these delays. */
    int32_t first_tap;
    uint32_t taps, filter_size, most_filters;

    uint32_t most_read; /* from a job's `begin` to its `end` */
    uint32_t ends;      /* samples that are returned from each end of the block */
} cross_plan;

/* All but `first_lag` are positions. */
typedef struct {
    uint64_t block, stretch; /* the first sample of each */
    uint64_t begin, end;     /* of all that may be read; the reference channel is 0 outside */
    uint64_t from, to;       /* the residual is 0 outside these */
    uint64_t fresh;          /* as in a search_job */
    int32_t first_lag;
    uint32_t channel;

    float scale;   /* for the block's samples, as they are correlated */
    double centre; /* to which they are mixed, in cycles a sample */

    /* A filter's output is mixed to its frequency, from a phase of 0 at the block's start. */
    uint32_t filters;
    const double *frequencies;
    const float *responses; /* [filter][filter_size] as I, Q: its taps' transform over that size */
} cross_job;

typedef struct {
    float highest; /* power, on the grid */
    uint32_t row;  /* of that power */
    float sum;     /* of the powers in all of the map's bins */
    float top;     /* the highest of those */
    float change;  /* in the energy of the residual's window, from this lag to the next */
} lag_summary;

/* Sums over some samples, of their powers and of the squares of those. */
typedef struct {
    double energy, squares;
} power_sums;

/* Over the samples of one batch. */
typedef struct {
    double raw;          /* the block's energy with its lines */
    power_sums block;    /* before it is scaled */
    power_sums residual; /* at the first lag; the last batch's squares go on to the last lag */
} batch_energy;

/* A rectangle of the map. Its bins wrap round. */
typedef struct {
    uint32_t lag, lags;
    int32_t bin;
    uint32_t bins;
} map_area;

/* Valid until the next call that starts anything. A peek leaves the scan's part as it is. */
typedef struct {
    const lag_summary *lags;
    const float *bin_sums; /* of the powers at all lags */
    const batch_energy *energies;
    const float *ends[2]; /* the block's first and last samples, as I, Q */
    uint64_t non_finite;  /* among the fresh samples */

    const float *cells; /* of a peek: [area][lag][bin] as I, Q */
} cross_result;

typedef struct {
    uint64_t host_bytes, device_bytes;
} cross_shape;

/* All but open() and close() are [engine] calls. On the CPU, scan() and peek() finish before they
 * return. On a GPU, one of them is in flight at a time. */
typedef struct {
    /* The plan outlives the map, and the map is closed before the back end. */
    int (*open)(void *backend, const cross_plan *plan, void **map, cross_shape *shape);
    int (*scan)(void *map, const cross_job *job);
    /* The areas are of one size. */
    int (*peek)(void *map, const map_area *areas, uint32_t count);
    /* BACKEND_BUSY, or the result. */
    int (*collect)(void *map, cross_result *result);
    void (*close)(void *map);
} cross_table;

enum { MOST_AREAS = 66 }; /* in a peek */

/* The residual's samples, which start at the first lag. */
HOST_DEVICE size_t cross_span(const cross_plan *plan) {
    return (size_t)plan->batch * plan->batches + plan->lags;
}

HOST_DEVICE uint64_t cross_first(const cross_job *job) {
    return job->block + (uint64_t)(int64_t)job->first_lag;
}

/* How many of the residual's samples lie before a position. */
HOST_DEVICE uint32_t cross_before(const cross_plan *plan, const cross_job *job, uint64_t position) {
    return (uint32_t)min_u64(position - min_u64(position, cross_first(job)), cross_span(plan));
}

HOST_DEVICE uint32_t cross_batch_length(const cross_plan *plan, uint32_t batch) {
    return (uint32_t)min_u64(plan->batch, plan->length - batch * plan->batch);
}

/* The filters work by overlap-save, in segments that each give this much of the residual. */
HOST_DEVICE uint32_t cross_hop(const cross_plan *plan) {
    return plan->filter_size - plan->taps + 1;
}

HOST_DEVICE uint32_t cross_segments(const cross_plan *plan) {
    return (uint32_t)divide_up(cross_span(plan), cross_hop(plan));
}

/* The position of the first sample that a segment reads. */
HOST_DEVICE uint64_t cross_segment_start(const cross_plan *plan, const cross_job *job,
                                         uint32_t segment) {
    return cross_first(job) + (uint64_t)segment * cross_hop(plan) -
           (uint64_t)(plan->first_tap + (int64_t)plan->taps - 1);
}

#endif
