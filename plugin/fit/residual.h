/* The noise at the matched filter's output, measured on a peak's residual after cancellation. */
#ifndef PLUGIN_FIT_RESIDUAL_H
#define PLUGIN_FIT_RESIDUAL_H

#include "plugin/fit/window.h"

/* The reference before and after whitening. It occupies two transforms of the scratch. */
typedef struct {
    const cf32 *plain, *whitened; /* spectra */
    double kept;                  /* the share of the correlation's peak that the gains leave */
} whitened_reference;

whitened_reference residual_prepare(const peak_window *window);

typedef struct {
    double power;    /* at the filter's output, in the units of |c|^2 */
    double improper; /* the share known to lie along one axis of the complex plane */
    double freedom;  /* the degrees of freedom of `power` */
} residual_noise;

/* For a signal at that frequency, in cycles a sample, and that fraction of a sample late. */
residual_noise residual_of(const peak_window *window, const whitened_reference *wanted,
                           double frequency, double fraction);

/* The test statistic with the strongest bins clipped, so that a few spectral lines cannot pass.
 * Half of an on-off code is its carrier, which every other such message has too. */
double residual_agreement(const peak_window *window, const whitened_reference *wanted,
                          double frequency);

#endif
