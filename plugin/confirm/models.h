/* The models that detections keep, and what one signal's model adds to another's correlations. */
#ifndef PLUGIN_CONFIRM_MODELS_H
#define PLUGIN_CONFIRM_MODELS_H

#include "peaks/fit/pieces.h"

/* Allocates an empty model, which goes to free(); or returns NULL. */
signal_model *model_allocate(const peak_window *window);

/* Fills in all but the arrival, from the window's own cell, without a fit. */
void model_on_grid(signal_model *self, const peak_window *window);

/* Fills it for a signal that was fitted elsewhere, and has that correlation at that point. The
 * window is not whitened. */
void model_fill_at(signal_model *self, const peak_window *window, fit_point at, cf32 correlation);

/* Writes what it adds to each of another's correlations. */
void model_leak(const signal_model *self, const signal_model *into, cf32 *leaks);

/* The share of its energy that lies in each of another's windows, if it is spread evenly. */
double model_overlap(const signal_model *self, const signal_model *other);

/* The share of its peak's power that the other's filter gives. */
double model_correlation(const signal_model *self, const signal_model *other);

#endif
