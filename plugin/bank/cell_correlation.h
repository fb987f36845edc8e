/* How like a cell its neighbours are, from 0 to 1. Cells that are alike rise together, and make
 * one false peak between them. */
#ifndef PLUGIN_BANK_CELL_CORRELATION_H
#define PLUGIN_BANK_CELL_CORRELATION_H

#include "host_dsp/fft/transform.h"

enum { RIDGE_STEPS = 8, CELL_CORRELATION_TRANSFORMS = 4 };

typedef struct {
    float next_lag;
    float other_bin[RIDGE_STEPS]; /* 1, 2, ... steps along the grid, at the lag most alike */
} cell_correlation;

/* `scratch` has room for CELL_CORRELATION_TRANSFORMS of the transform, which holds the whole
 * waveform. */
cell_correlation cell_correlation_of(const cf32 *waveform, const bank_plan *plan,
                                     const transform *fft, cf32 *scratch);

/* How many independent cells a lag counts as, over the whole grid, for peaks that stand where the
 * chance falls by a factor e for each 1 / `steepness` of their height. */
double independent_cells(const cell_correlation *self, const bank_plan *plan, double steepness);

/* Raises each figure to the other's. */
void cell_correlation_raise(cell_correlation *self, const cell_correlation *other);

#endif
