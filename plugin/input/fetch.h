/* Brings samples back from a GPU that alone has them: those that its stages made, or that were
 * pushed there. They land at their own places in the host's searched ring. */
#ifndef PLUGIN_INPUT_FETCH_H
#define PLUGIN_INPUT_FETCH_H

#include "plugin/runtime/backends.h"

/* Starts with its first field set. Ranges that overlap are joined, and cross the bus once. */
typedef struct {
    backend *from;
    uint64_t begin, end; /* positions wanted and not yet asked for */
    bool asked;
    int64_t asked_ns;
} fetcher;

/* Samples that a finished job has read. */
int fetch_searched(fetcher *self, uint64_t begin, uint64_t end);
/* BACKEND_BUSY until those have arrived. */
int fetch_poll(fetcher *self);
/* Waits for them. */
int fetch_wait(fetcher *self);

/* Waits for all that has been pushed or fed, and then for these. */
int fetch_unsearched(backend *from, uint64_t begin, uint64_t end);

#endif
