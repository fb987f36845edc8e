/* A live reference's map as a back end has it. Unlike a bank's jobs, each step here depends on the
 * last, so these calls wait for their answers. */
#ifndef PLUGIN_CROSS_SCANNER_H
#define PLUGIN_CROSS_SCANNER_H

#include "host_dsp/fft/transform.h"
#include "plugin/cross/layout.h"
#include "plugin/runtime/backends.h"

typedef struct {
    const cross_layout *layout;
    backend *on; /* or NULL */
    void *map;
    cross_shape shape;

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

int scanner_open(scanner *self, backend *on);
void scanner_close(scanner *self);

/* A filter is added in two steps. The first gives its taps, all 0, from the plan's first. */
cf32 *scanner_begin_filter(const scanner *self);
void scanner_add_filter(scanner *self, double frequency);

/* The first leaves the job with no filters and nothing fresh, and the second sets the result. */
int scanner_start(scanner *self);
int scanner_await(scanner *self);

/* Sets the result's cells. */
int scanner_peek(scanner *self, const map_area *areas, uint32_t count);

static inline const cf32 *scanner_cells(const scanner *self) {
    return (const cf32 *)self->result.cells;
}

/* Of the residue's window at the map's first lag. */
double scanner_energy(const scanner *self);

#endif
