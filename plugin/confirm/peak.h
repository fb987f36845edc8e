/* Whether a find is a signal, and its figures. */
#ifndef PLUGIN_CONFIRM_PEAK_H
#define PLUGIN_CONFIRM_PEAK_H

#include "plugin/confirm/detection.h"
#include "plugin/detect/candidates.h"

/* Fills in enough of a weighed find's sighting, and of its model, to tell a ghost by. Its power is
 * the most that a fit could show. */
void peak_on_grid(const peak_window *window, const candidate_peak *found, detection *seen);

/* A signal that is being looked at. `wanted` lasts until its site's scratch is used for another. */
typedef struct {
    peak_window window;
    whitened_reference wanted;
    signal_fit fit;
    signal_model *model; /* its owner's, or NULL; each fit fills it */
    least_shares least;
} candidate_fit;

/* Fits it from its site's cell; and again, from a point. */
void peak_fit(candidate_fit *self);
void peak_fit_from(candidate_fit *self, fit_point from);

/* Moves it from a find's cell to the best of that and its rivals. Returns whether it passes: a
 * threshold, unless the find was weighed. */
bool peak_choose(candidate_fit *self, const candidate_peak *found, double threshold);

/* The noise about it, as the last fit leaves it. */
residual_noise peak_residual(const candidate_fit *self);
/* Whether a height passes one that is needed, in that noise. */
bool peak_clears(const candidate_fit *self, double statistic, double needed, double improper);
/* Whether the last fit's match comes from a small part of the reference. */
bool peak_is_partial(const candidate_fit *self, double noise);

/* Fills in the sighting, unless its window is silent. */
void peak_describe(const candidate_fit *self, double noise, detection *seen);

#endif
