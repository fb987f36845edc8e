/* A signal that has been found, as samples: to be taken out of a channel, or out of what another
 * signal's filter gives. In a dwell it repeats, and carries on before the first look and after the
 * last. */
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
    cf32 correlations[]; /* [looks] */
} signal_model;

/* Makes room for one of a bank's, which goes to free(); or returns NULL. */
signal_model *model_allocate(const bank *of);

/* Fills in what the site's own cell shows, which is all but the arrival. */
void model_on_grid(signal_model *self, const peak_window *window);

/* Fills it from the site's last fit, which wrote its correlations. */
void model_fill(signal_model *self, const peak_window *window, const whitened_reference *wanted,
                const signal_fit *fit);

void model_take_out(const signal_model *self, residual_samples *left);
void model_put_back(const signal_model *self, residual_samples *left);

/* Writes what it adds to each of another's correlations. */
void model_leak(const signal_model *self, const signal_model *into, cf32 *leaks);

/* The share of its own energy that lies in each of another's windows, if that is spread evenly. */
double model_overlap(const signal_model *self, const signal_model *other);

/* Two that are more alike than this, within 3 dB of each other's peak, cannot be told apart. */
#define SAME_SIGNAL 0.5

/* The share of its peak's power that the other's filter gives. */
double model_correlation(const signal_model *self, const signal_model *other);

#endif
