/* A detected signal as samples, to be cancelled from a channel or from another signal's
 * correlation. In a dwell it repeats, and extends before the first period and after the last. */
#ifndef PLUGIN_FIT_MODEL_H
#define PLUGIN_FIT_MODEL_H

#include "plugin/fit/fit.h"

typedef struct {
    int64_t lag;                 /* of its first window */
    int64_t dwell;               /* counted from index 0 */
    double period_samples, slip; /* its own period is their sum */
    double frequency;
    uint32_t periods, length, pad;
    cf32 *filter;        /* [length], of unit energy */
    cf32 *arrival;       /* [pad + length + pad], which gives a correlation of 1 */
    cf32 correlations[]; /* [periods] */
} signal_model;

/* Allocates a model for a bank's references, which goes to free(); or returns NULL. */
signal_model *model_allocate(const bank *of);

/* Fills in all but the arrival, from the window's own cell, without a fit. */
void model_on_grid(signal_model *self, const peak_window *window);

/* Fills it from the window's last fit, which wrote its correlations. */
void model_fill(signal_model *self, const peak_window *window, const whitened_reference *wanted,
                const signal_fit *fit);

/* Fills it for a signal that was fitted elsewhere, and has that correlation at that point. The
 * window is not whitened. */
void model_fill_at(signal_model *self, const peak_window *window, fit_point at, cf32 correlation);

/* A sign of -1 cancels the signal from the residual, and 1 restores it. */
void model_add(const signal_model *self, residual_samples *left, float sign);

/* Writes what it adds to each of another's correlations. */
void model_leak(const signal_model *self, const signal_model *into, cf32 *leaks);

/* The share of its energy that lies in each of another's windows, if it is spread evenly. */
double model_overlap(const signal_model *self, const signal_model *other);

/* The share of its peak's power that the other's filter gives. */
double model_correlation(const signal_model *self, const signal_model *other);

#endif
