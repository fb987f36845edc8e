/* Copies of a reference in the samples as they came. Whitening attenuates whatever is steady, and
 * on a busy channel that is the wanted traffic. So the lags in such blocks are searched a second
 * time, unwhitened and against a fixed score, and the two jobs' candidates are picked together. */
#ifndef PLUGIN_DETECT_COPIES_H
#define PLUGIN_DETECT_COPIES_H

#include "peaks/decide/task.h"
#include "plugin/bank/bank.h"
#include "plugin/detect/sliding_max.h"

typedef struct {
    uint32_t row; /* of its reference's first variant */
    candidate_lag found;
} copy_cell;

/* One job's, in order of row and lag, and then the highest first. Starts zeroed. */
typedef struct {
    copy_cell *items;
    size_t count, capacity;
} copy_list;

/* Whether a CFAR job needs that second search. */
bool copies_may_be_hidden(const bank_plan *plan, const search_job *job,
                          const search_result *result);

/* Replaces the list with the unwhitened job's cells. */
int copies_take(copy_list *self, const bank *of, const search_job *job,
                const search_result *result);

/* Keeps those that the CFAR job may have hidden, so that the events do not depend on the jobs. */
void copies_keep_hidden(copy_list *self, const bank_plan *plan, const search_job *job,
                        const search_result *result);

#endif
