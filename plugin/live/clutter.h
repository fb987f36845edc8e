/* Cancels the direct signal and the clutter in a channel, by least squares. There is one weight for
 * the block at each lag and each of a few frequencies about 0 Hz.
 *
 * The residual is limited to the samples that all those copies cover. The map's cells at the same
 * lags and frequencies are then the right-hand side of the normal equations, so each scan gives one
 * step of iterative refinement. */
#ifndef PLUGIN_LIVE_CLUTTER_H
#define PLUGIN_LIVE_CLUTTER_H

#include "host_dsp/math/schur.h"
#include "plugin/live/ambiguity.h"

typedef struct {
    const cross_layout *layout;
    size_t count;            /* of the weights, as [frequency][lag], from 0 Hz outwards */
    double unit;             /* 1 over the block's energy, by which the matrix is scaled */
    cf32 *factor;            /* the Cholesky factor of the normal equations, by columns */
    double complex *own;     /* the block against itself, at twice as many frequencies */
    double complex *weights; /* for the current channel */
    double complex *step;
    cf32 *side; /* the right-hand side, and then the solution */
    schur_generator generator;
    double complex *turned; /* [frequency][end][sample]: the block's ends, mixed */
    int attempts;
    bool is_solved;
} clutter;

/* Starts from zeroed memory. clutter_free() follows whether or not this succeeds. */
int clutter_make(clutter *self, const cross_layout *layout);
void clutter_free(clutter *self);

uint64_t clutter_bytes(const clutter *self);

/* After a scan of the block against itself, the first requests the cells that the
 * second reads, and returns BACKEND_BUSY or an error. */
int clutter_ask_block(const clutter *self, scanner *map);
void clutter_prepare(clutter *self, const scanner *map, double energy);

/* Factorises the equations once, best while the back end is busy. Returns whether it could. */
bool clutter_solve(clutter *self);

/* Zeroes the weights. */
void clutter_clear(clutter *self);

/* After a scan, the first requests the weights' cells, and returns BACKEND_BUSY or an error. The
 * second updates the weights, and returns the highest cell's power. The first update is at 0 Hz
 * alone, as the other frequencies are too correlated to share the direct signal well. */
int clutter_ask_step(const clutter *self, scanner *map);
double clutter_step(clutter *self, const scanner *map, bool is_first);

void clutter_add_filters(const clutter *self, scanner *map);

#endif
