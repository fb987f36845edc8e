/* What is left of a peak's weighed window once its signal is taken out, as the reference's filter
 * passes it. */
#ifndef PLUGIN_FIT_RESIDUAL_H
#define PLUGIN_FIT_RESIDUAL_H

#include "plugin/fit/window.h"

/* The reference, and what the gains at a peak make of it. It holds two transforms of the site's
 * scratch. */
typedef struct {
    const cf32 *plain, *whitened; /* spectra */
    double kept;                  /* the share of the correlation's peak that the gains leave */
} whitened_reference;

whitened_reference residual_prepare(const peak_window *window);

typedef struct {
    double power;    /* at the filter's output, beside |c|^2 */
    double improper; /* the share of it that is known to lie along one line of the complex plane */
    double freedom;  /* the degrees with which the power is known */
} residual_noise;

/* For a signal at that frequency, in cycles a sample, and that fraction of a sample late. */
residual_noise residual_of(const peak_window *window, const whitened_reference *wanted,
                           double frequency, double fraction);

/* The peak's height once its strongest bins are cut down, so that a line or two cannot make it.
 * Half of an on-off code is its carrier, which every other such message has too. */
double residual_agreement(const peak_window *window, const whitened_reference *wanted,
                          double frequency);

#endif
