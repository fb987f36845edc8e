/* Fits a candidate, and measures it. */
#ifndef PEAKS_DECIDE_PEAK_H
#define PEAKS_DECIDE_PEAK_H

#include "peaks/decide/task.h"

/* A candidate that is being fitted. `wanted` lasts until the window's scratch is used again. */
typedef struct {
    peak_window window;
    whitened_reference wanted;
    signal_fit fit;
    signal_model *model; /* its owner's, or NULL; each fit fills it */
    least_shares least;
    bool is_over; /* it has passed a CFAR test */
} candidate_fit;

/* Fits from the window's cell; or from a given point. */
PORTABLE void peak_fit(candidate_fit *self);
PORTABLE void peak_fit_from(candidate_fit *self, fit_point from);

/* Fits the best of a candidate and its secondary peaks. */
PORTABLE void peak_fit_best(candidate_fit *self, const peak_task *task);

/* The noise about it, as the last fit leaves it. */
PORTABLE residual_noise peak_residual(const candidate_fit *self);

/* For a candidate with that score, which has passed its threshold or been accepted under it. */
PORTABLE least_shares peak_least_shares(const peak_task *task, double score);

/* Fills in the result. It is a signal unless its window is silent. */
PORTABLE void peak_describe(const candidate_fit *self, double noise, peak_result *result);

#endif
