/* Cuts a stretch into jobs for one bank. */
#ifndef PLUGIN_SEARCH_JOBS_H
#define PLUGIN_SEARCH_JOBS_H

#include "plugin/bank/bank.h"
#include "plugin/stream/stream.h"

/* Starts the bank on a stretch. */
void jobs_begin(bank *self, const arrivals *in);

/* The next job, all but its `fresh` and `gate`, or false if its samples are not all in. */
bool jobs_next(const bank *self, const arrivals *in, search_job *job);

/* The first lag of the last dwell whose samples all come before an index, or 0. */
uint64_t jobs_newest_dwell(const bank_plan *plan, uint64_t end);

/* What a job adds to the bank's counts: its lags, or its dwells. */
static inline uint64_t jobs_advance(const bank *self, const search_job *job) {
    return bank_integrates(self) ? job->runs : job->lags;
}

/* The first lag of a count such as `started`. */
static inline uint64_t jobs_lag_of(const bank *self, uint64_t count) {
    return bank_integrates(self) ? plan_look_index(&self->plan, count, 0) : count;
}

#endif
