/* A live reference's map on a back end. One request is in flight at a time: a scan, which makes the
 * map, or a peek at some of its cells. Its answer is in `result` once scanner_poll() says so. */
#ifndef PLUGIN_LIVE_SCANNER_H
#define PLUGIN_LIVE_SCANNER_H

#include "host_dsp/fft/transform.h"
#include "plugin/error.h"
#include "plugin/live/layout.h"

typedef struct {
    const cross_layout *layout;
    const cross_table *calls;
    void *map;
    bool is_busy;

    /* The next scan's. */
    cross_job job;
    double *frequencies;
    cf32 *responses, *taps;
    transform fft;

    cross_result result;
} scanner;

/* Starts from zeroed memory. scanner_free() follows whether or not this succeeds. */
int scanner_make(scanner *self, const cross_layout *layout, const backend_host *host);
void scanner_free(scanner *self);

/* Adding a filter takes two steps. The first gives zeroed taps, from plan.first_tap on. */
cf32 *scanner_begin_filter(const scanner *self);
void scanner_add_filter(scanner *self, double frequency);

/* These two return BACKEND_BUSY or an error. A scan leaves the job with no filters, and no samples
 * to count. */
int scanner_start(scanner *self);
int scanner_peek(scanner *self, const map_area *areas, uint32_t count);

/* BACKEND_BUSY while a request is in flight. */
int scanner_poll(scanner *self);

static inline const cf32 *scanner_cells(const scanner *self) {
    return (const cf32 *)self->result.cells;
}

#endif
