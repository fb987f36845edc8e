#include "plugin/search/jobs.h"

#include "rules/whitening.h"

/* Dwells are counted from index 0, wherever a stretch begins. */
static uint64_t first_dwell_from(const bank_plan *plan, uint64_t index) {
    uint64_t dwell = (uint64_t)((double)index / (plan->period_samples * plan->periods));
    dwell -= dwell > 0;
    while (plan_period_index(plan, dwell, 0) < index)
        dwell++;
    return dwell;
}

uint64_t jobs_next_dwell(const bank_plan *plan, uint64_t index) {
    return plan_period_index(plan, first_dwell_from(plan, index), 0);
}

uint64_t jobs_first(const bank *of, const span *in) {
    const uint64_t first = max_u64(in->begin, of->from);
    return bank_integrates(of) ? first_dwell_from(&of->plan, first) : first;
}

/* The index after a dwell's last sample. */
static uint64_t dwell_end(const bank_plan *plan, uint64_t dwell) {
    return plan_period_index(plan, dwell, plan->periods - 1) + plan_dwell_lags(plan) +
           plan->length - 1;
}

uint64_t jobs_newest_dwell(const bank_plan *plan, uint64_t end) {
    uint64_t dwell = first_dwell_from(plan, end - min_u64(end, plan->length));
    while (dwell > 0 && dwell_end(plan, dwell) > end)
        dwell--;
    return plan_period_index(plan, dwell, 0);
}

static bool next_dwells(const bank_plan *plan, job_bounds bounds, const span *in, search_job *job) {
    job->lags = plan_dwell_lags(plan);
    while (job->runs < bounds.limit.runs && dwell_end(plan, job->first + job->runs) <= in->end &&
           plan_period_index(plan, job->first + job->runs, 0) < bounds.until)
        job->runs++;
    if (job->runs > 0)
        job->end = in->origin + dwell_end(plan, job->first + job->runs - 1);
    return job->runs > 0;
}

static bool next_lags(const bank_plan *plan, job_bounds bounds, const span *in, search_job *job) {
    const uint64_t end = in->closed || in->flush ? in->end : in->end - in->end % plan->frame;
    const uint64_t first_last = job->first + plan->length - 1; /* the first window's last sample */
    if (end <= first_last)
        return false;
    job->runs = 1;
    job->skew = (uint32_t)(first_last % plan->frame);
    job->lags = (uint32_t)min_u64(min_u64(end - first_last, bounds.until - job->first),
                                  bounds.limit.lags - job->skew);
    job->end = in->origin + first_last + job->lags;
    return true;
}

bool jobs_cut(const bank *of, job_bounds bounds, const span *in, uint64_t first, search_job *job) {
    const uint64_t begin = max_u64(in->begin, of->from);
    const uint64_t ahead = bounds.whitened ? whitening_ahead(&of->plan.whitening) : 0;
    const uint64_t under_way = begin + (bounds.whitened ? whitening_start(&of->plan.whitening) : 0);
    if (bank_lag_of(of, first) >= bank_until(of) || (!in->closed && in->end < under_way))
        return false;
    span windows = *in;
    windows.end -= in->closed ? 0 : min_u64(ahead, in->end);
    *job = (search_job){.origin = in->origin,
                        .first = first,
                        .stretch = in->stretch,
                        .begin = in->origin + begin,
                        .is_cfar = bounds.whitened};
    if (!(bank_integrates(of) ? next_dwells : next_lags)(&of->plan, bounds, &windows, job))
        return false;
    job->fresh = job->end;
    job->horizon = in->origin + min_u64(max_u64(job->end - in->origin + ahead, under_way), in->end);
    return true;
}
