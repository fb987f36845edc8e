/* Takes the block's own echoes out of another channel, by least squares. Each *weight* is for the
 * block at one lag and one of a few frequencies about 0.
 *
 * The residue is cut to where all of those are whole. The map's cells at the same lags and
 * frequencies are then the right-hand side of the normal equations, so each scan gives a step
 * that takes out what the last one left. */
#ifndef PLUGIN_LIVE_CLUTTER_H
#define PLUGIN_LIVE_CLUTTER_H

#include "plugin/input/source.h"
#include "plugin/live/ambiguity.h"

typedef struct {
    const cross_layout *layout;
    size_t count;            /* of the weights, as [frequency][lag], from 0 Hz outwards */
    double unit;             /* 1 over the block's energy, by which the matrix is scaled */
    cf32 *matrix;            /* the normal equations', by columns, and then its Cholesky factor */
    double complex *own;     /* likewise, twice as far out: the block against itself */
    double complex *weights; /* for the channel in hand */
    double complex *step;
    cf32 *side;                /* that, for the solver */
    double complex *diagonals; /* [2 * lag]: the running sums down the matrix */
    cf32 *ends;                /* the block's first and last samples */
    double complex *turned;    /* [frequency][those] */
    int attempts;
    bool is_solved;
} clutter;

/* Starts from zeroed memory. clutter_free() follows whether or not this succeeds. */
int clutter_make(clutter *self, const cross_layout *layout);
void clutter_free(clutter *self);

uint64_t clutter_bytes(const clutter *self);

/* On a scan of the block against itself. The first asks the map and the source for what the second
 * reads, and returns BACKEND_BUSY or an error. */
int clutter_ask_block(const clutter *self, scanner *map, source *from);
void clutter_prepare(clutter *self, const scanner *map, const source *from, double energy);

/* Factorises the equations once, best while the back end is busy. Returns whether it could. */
bool clutter_solve(clutter *self);

/* For the next channel. */
void clutter_clear(clutter *self);

/* After a scan, the first asks for the weights' cells, and returns BACKEND_BUSY or an error. The
 * second steps the weights by them, and returns their highest power. The first step is for the
 * weights at 0 Hz alone, as the others are too alike to share the direct signal well. */
int clutter_ask_step(const clutter *self, scanner *map);
double clutter_step(clutter *self, const scanner *map, bool is_first);

void clutter_add_filters(const clutter *self, scanner *map);

#endif
