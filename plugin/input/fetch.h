/* Copies samples that only a GPU has, its stages' output or device input, to their places in the
 * host's searched ring. */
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

/* Asks for samples that a finished job has read. */
int fetch_searched(fetcher *self, uint64_t begin, uint64_t end);
/* BACKEND_BUSY until all that was asked for has arrived. */
int fetch_poll(fetcher *self);
int fetch_wait(fetcher *self);

/* Waits for all that has been pushed or fed, and then for the samples from `begin` to `end`. */
int fetch_unsearched(backend *from, uint64_t begin, uint64_t end);

#endif
