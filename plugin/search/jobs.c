#include "plugin/search/jobs.h"

/* Dwells are counted from index 0, wherever a stretch begins. */
static uint64_t first_dwell_from(const bank_plan *plan, uint64_t index) {
    uint64_t dwell = (uint64_t)((double)index / (plan->period * plan->looks));
    dwell -= dwell > 0;
    while (plan_look_index(plan, dwell, 0) < index)
        dwell++;
    return dwell;
}

void jobs_begin(bank *self, const arrivals *in) {
    const uint64_t first = max_u64(in->begin, self->from);
    self->started = bank_integrates(self) ? first_dwell_from(&self->plan, first) : first;
    self->searched = self->started;
    for (uint32_t row = 0; row < plan_rows(&self->plan); row++)
        self->rows[row].count = 0;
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

static bool next_dwells(const bank *self, const arrivals *in, search_job *job) {
    job->lags = plan_dwell_lags(&self->plan);
    while (job->runs < self->on.shape.limit.runs &&
           dwell_end(&self->plan, job->first + job->runs) <= in->end)
        job->runs++;
    if (job->runs > 0)
        job->end = in->origin + dwell_end(&self->plan, job->first + job->runs - 1);
    return job->runs > 0;
}

static bool next_lags(const bank *self, const arrivals *in, search_job *job) {
    const bank_plan *plan = &self->plan;
    const uint64_t end = in->closed || in->flush ? in->end : in->end - in->end % plan->frame;
    const uint64_t first_last = job->first + plan->length - 1; /* the first window's last sample */
    if (end <= first_last)
        return false;
    job->runs = 1;
    job->skew = (uint32_t)(first_last % plan->frame);
    job->lags = (uint32_t)min_u64(end - first_last, self->on.shape.limit.lags - job->skew);
    job->end = in->origin + first_last + job->lags;
    return true;
}

bool jobs_next(const bank *self, const arrivals *in, search_job *job) {
    if (jobs_lag_of(self, self->started) >= bank_until(self))
        return false;
    *job = (search_job){
        .origin = in->origin,
        .first = self->started,
        .begin = in->origin + max_u64(in->begin, self->from),
    };
    return bank_integrates(self) ? next_dwells(self, in, job) : next_lags(self, in, job);
}
