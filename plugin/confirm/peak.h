/* Fits a candidate, and measures it. */
#ifndef PLUGIN_CONFIRM_PEAK_H
#define PLUGIN_CONFIRM_PEAK_H

#include "plugin/confirm/detection.h"
#include "plugin/detect/candidates.h"

/* Fills in enough of a CFAR candidate's detection and model for the ghost test, without a fit. The
 * power is the most that a fit could show. */
void peak_on_grid(const peak_window *window, const candidate_peak *found, detection *seen);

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
void peak_fit(candidate_fit *self);
void peak_fit_from(candidate_fit *self, fit_point from);

/* Fits the best of a candidate and its secondary peaks. */
void peak_fit_best(candidate_fit *self, const candidate_peak *found);

/* The noise about it, as the last fit leaves it. */
residual_noise peak_residual(const candidate_fit *self);

/* For a candidate with that score, which has passed that threshold or been accepted under it. */
least_shares peak_least_shares(const candidate_peak *found, double threshold, double score);

/* Fills in the detection, unless its window is silent. */
void peak_describe(const candidate_fit *self, double noise, detection *seen);

#endif
