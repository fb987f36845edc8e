/* The fit's starting point: the frequency by interpolation, and the delay by an early-late
 * discriminator. Newton's method must start on the main lobe, and is quicker from nearby. */
#ifndef PEAKS_FIT_COARSE_H
#define PEAKS_FIT_COARSE_H

#include "peaks/window.h"

typedef struct {
    double delay;     /* in samples, after the window's lag */
    double frequency; /* in cycles a sample */
} fit_point;

/* How far from the grid a frequency may move, in cycles a sample. */
PORTABLE double coarse_reach(const bank_plan *plan);

/* The lag at which the window's samples correlate most with the reference, among its lags that are
 * within L / 2. It overwrites the scratch up to PLAIN. */
PORTABLE uint64_t coarse_highest_lag(const peak_window *window);

/* It overwrites the scratch up to PLAIN too. */
PORTABLE fit_point coarse_estimate(const peak_window *window);

/* It uses only the first transform of the window's scratch. */
PORTABLE double score_at(const peak_window *window, double frequency);

#endif
