/* Cuts a span into jobs for one bank. Counts are of lags or, when it integrates, of dwells. */
#ifndef PLUGIN_SEARCH_JOBS_H
#define PLUGIN_SEARCH_JOBS_H

#include "plugin/bank/bank.h"
#include "plugin/input/timeline.h"

/* The count at which the bank starts on a span. */
uint64_t jobs_first(const bank *of, const span *in);

typedef struct {
    job_limit limit;
    uint64_t until; /* every lag, or every dwell's first lag, is before this index */
    bool whitened;
} job_bounds;

/* Makes the largest job that starts at `first`, with no fresh samples and no threshold. Returns
 * false if its samples have not all arrived. */
bool jobs_cut(const bank *of, job_bounds bounds, const span *in, uint64_t first, search_job *job);

/* The first lag of the first dwell that starts at an index or after. */
uint64_t jobs_next_dwell(const bank_plan *plan, uint64_t index);

/* The first lag of the last dwell whose samples all come before an index, or 0. */
uint64_t jobs_newest_dwell(const bank_plan *plan, uint64_t end);

#endif
