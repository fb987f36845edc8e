/* Overlap-save geometry, common to the back ends that work by FFT.
 *
 * A run is cut into segments of `hop` lags. Each period of a segment is one forward transform of
 * `size` samples, of which the first `hop` outputs are whole windows. */
#ifndef RULES_SEGMENTS_H
#define RULES_SEGMENTS_H

#include "backend/job.h"

/* Lags that a transform yields: those of whole windows, and no more than a dwell has. */
HOST_DEVICE uint32_t segment_hop(const bank_plan *plan, uint64_t size) {
    const uint64_t whole = size < plan->length ? 0 : size - plan->length + 1;
    return (uint32_t)(plan->period_samples > 0 ? min_u64(whole, plan_dwell_lags(plan)) : whole);
}

/* Points transformed for each lag, counting a dwell's last, partly used segment. */
HOST_DEVICE double segment_overhead(const bank_plan *plan, uint64_t size, uint32_t hop) {
    const uint64_t lags = plan->period_samples > 0 ? plan_dwell_lags(plan) : hop;
    return (double)(divide_up(lags, hop) * size) / (double)lags;
}

/* The job of about `samples` samples that wastes least: whole dwells, or whole frames that nearly
 * fill their segments. */
HOST_DEVICE job_limit segment_job_limit(const bank_plan *plan, uint32_t hop, uint64_t samples) {
    job_limit limit = {1, 0};
    if (plan->period_samples > 0) {
        limit.lags = plan_dwell_lags(plan);
        limit.runs = (uint32_t)max_u64(1, samples / limit.lags / plan->periods);
    } else {
        const uint64_t lags = max_u64(1, samples / hop) * hop;
        limit.lags = (uint32_t)max_u64(1, lags / plan->frame) * plan->frame;
    }
    return limit;
}

/* The most samples under one job's windows. */
HOST_DEVICE size_t job_limit_samples(const bank_plan *plan, job_limit limit) {
    const double late = ceil(fmax(plan->periods * plan_period_offset(plan, 0), 0.0));
    return (size_t)limit.runs * plan->periods * limit.lags + plan->length + (size_t)late;
}

/* The most lag frames in one job's result. A job's skew counts against its limit. */
HOST_DEVICE size_t job_limit_lag_frames(const bank_plan *plan, job_limit limit) {
    return (size_t)plan_rows(plan) * limit.runs * divide_up(limit.lags, plan->frame);
}

/* The forward transforms in one segment of one channel. */
HOST_DEVICE uint32_t segment_transforms(const bank_plan *plan) {
    return plan_code_dopplers(plan) * plan->periods;
}

/* Forward transforms are numbered [run][segment][channel][code Doppler][period]. */
typedef struct {
    uint64_t position;
    uint32_t channel;
    uint32_t lags; /* that the run has in it */
} segment_start;

HOST_DEVICE segment_start segment_start_of(const bank_plan *plan, const search_job *job,
                                           uint32_t hop, uint32_t number) {
    const uint32_t segments = (job->lags + hop - 1) / hop;
    const uint32_t each = segment_transforms(plan), period = number % plan->periods;
    const uint32_t channel = number / each % plan->channels;
    const uint32_t segment = number / each / plan->channels;
    const uint64_t start =
        job_doppler_position(plan, job, segment / segments, period, number % each / plan->periods);
    const uint32_t first = segment % segments * hop;
    const segment_start from = {start + first, channel, (uint32_t)min_u64(hop, job->lags - first)};
    return from;
}

/* A strip is one row's scores for one segment, numbered [run][segment][row]. Scores are stored
 * as [row][run][lag]. */
typedef struct {
    uint32_t row, run, reference;
    uint32_t transform;   /* of its first period, at the first code Doppler */
    uint32_t first, lags; /* within the run */
    size_t place;         /* of its first score */
} segment_strip;

HOST_DEVICE segment_strip segment_strip_of(const bank_plan *plan, const search_job *job,
                                           uint32_t hop, uint32_t number) {
    const uint32_t segments = (job->lags + hop - 1) / hop;
    const uint32_t row = number % plan_rows(plan), segment = number / plan_rows(plan);
    const uint32_t first = segment % segments * hop;
    const uint32_t run = segment / segments;
    const segment_strip strip = {row,
                                 run,
                                 row % plan->references,
                                 number / plan->references * segment_transforms(plan),
                                 first,
                                 (uint32_t)min_u64(hop, job->lags - first),
                                 ((size_t)row * job->runs + run) * job->lags + first};
    return strip;
}

/* From a strip's first transform to the first of those of one frequency. */
HOST_DEVICE uint32_t segment_code_doppler_offset(const bank_plan *plan, uint32_t bin) {
    return plan_code_doppler_of(plan, bin) * plan->periods;
}

HOST_DEVICE uint32_t segment_count(uint32_t runs, uint32_t lags, uint32_t hop) {
    return runs * ((lags + hop - 1) / hop);
}

#endif
