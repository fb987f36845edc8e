/* The correlation of neighbouring cells, from 0 to 1. Correlated cells make one false alarm. */
#ifndef PLUGIN_BANK_CELL_CORRELATION_H
#define PLUGIN_BANK_CELL_CORRELATION_H

#include "host_dsp/fft/transform.h"

enum { RIDGE_STEPS = 8, CELL_CORRELATION_TRANSFORMS = 4 };

typedef struct {
    float next_lag;
    float other_bin[RIDGE_STEPS]; /* 1, 2, ... steps along the grid, at the best lag */
} cell_correlation;

/* `scratch` holds CELL_CORRELATION_TRANSFORMS transforms, each as long as the waveform or more. */
cell_correlation cell_correlation_of(const cf32 *waveform, const bank_plan *plan,
                                     const transform *fft, cf32 *scratch);

/* How many independent cells a lag counts as, over the grid. cfar_level.h defines `steepness`. */
double independent_cells(const cell_correlation *self, const bank_plan *plan, double steepness);

/* Raises each figure to the other's. */
void cell_correlation_raise(cell_correlation *self, const cell_correlation *other);

#endif
