#include "plugin/search/jobs.h"

/* Dwells are counted from index 0, wherever a stretch begins. */
static uint64_t first_dwell_from(const bank_plan *plan, uint64_t index) {
    uint64_t dwell = (uint64_t)((double)index / (plan->period * plan->looks));
    dwell -= dwell > 0;
    while (plan_look_index(plan, dwell, 0) < index)
        dwell++;
    return dwell;
}

uint64_t jobs_first(const bank *of, const span *in) {
    const uint64_t first = max_u64(in->begin, of->from);
    return bank_integrates(of) ? first_dwell_from(&of->plan, first) : first;
}

/* The index after a dwell's last sample. */
static uint64_t dwell_end(const bank_plan *plan, uint64_t dwell) {
    return plan_look_index(plan, dwell, plan->looks - 1) + plan_dwell_lags(plan) + plan->length - 1;
}

uint64_t jobs_newest_dwell(const bank_plan *plan, uint64_t end) {
    uint64_t dwell = first_dwell_from(plan, end - min_u64(end, plan->length));
    while (dwell > 0 && dwell_end(plan, dwell) > end)
        dwell--;
    return plan_look_index(plan, dwell, 0);
}

static bool next_dwells(const bank_plan *plan, job_limit limit, const span *in, search_job *job) {
    job->lags = plan_dwell_lags(plan);
    while (job->runs < limit.runs && dwell_end(plan, job->first + job->runs) <= in->end)
        job->runs++;
    if (job->runs > 0)
        job->end = in->origin + dwell_end(plan, job->first + job->runs - 1);
    return job->runs > 0;
}

static bool next_lags(const bank_plan *plan, job_limit limit, const span *in, search_job *job) {
    const uint64_t end = in->closed || in->flush ? in->end : in->end - in->end % plan->frame;
    const uint64_t first_last = job->first + plan->length - 1; /* the first window's last sample */
    if (end <= first_last)
        return false;
    job->runs = 1;
    job->skew = (uint32_t)(first_last % plan->frame);
    job->lags = (uint32_t)min_u64(end - first_last, limit.lags - job->skew);
    job->end = in->origin + first_last + job->lags;
    return true;
}

bool jobs_cut(const bank *of, job_limit limit, const span *in, uint64_t first, search_job *job) {
    if (bank_lag_of(of, first) >= bank_until(of))
        return false;
    *job = (search_job){
        .origin = in->origin,
        .first = first,
        .begin = in->origin + max_u64(in->begin, of->from),
    };
    const bool whole = (bank_integrates(of) ? next_dwells : next_lags)(&of->plan, limit, in, job);
    job->fresh = job->end;
    return whole;
}
