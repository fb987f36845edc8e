/* The search for stored references. It cuts a span into jobs, and turns their results into
 * candidates or a surface. */
#ifndef PLUGIN_SEARCH_STORED_SEARCH_H
#define PLUGIN_SEARCH_STORED_SEARCH_H

#include "plugin/search/search.h"

/* The caller then makes its bank. */
int stored_search_create(search **made);

/* Opens the search on the back end's painter, which keeps the surface until it is shown. */
int stored_search_open_painter(search *base, backend *on, uint32_t channel, uint32_t columns);

/* Writes its grid, threshold and method for people to read. */
void stored_search_describe(const search *base, const settings *wanted, FILE *out);

/* The samples that the search advances by in its largest job. */
static inline uint64_t search_batch(const search *self) {
    const job_limit limit = self->on->shape.limit;
    return (uint64_t)limit.runs * limit.lags * self->bank.plan.periods;
}

#endif
