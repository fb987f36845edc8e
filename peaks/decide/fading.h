/* Fits a gain of its own to each eighth of the reference, as a fade or a receiver's AGC needs. */
#ifndef PEAKS_DECIDE_FADING_H
#define PEAKS_DECIDE_FADING_H

#include "peaks/fit/fit.h"

typedef struct {
    double scatter;  /* the gains' variance over their squared mean */
    double power;    /* of that mean, at the matched filter's output */
    double improper; /* as in the residual */
    double residual; /* the energy that they leave, through the mask */
    double present;  /* the share of them that stand out of their own sub-windows' residuals */
} fading_fit;

/* Follows the fit and its residual_of(). It overwrites the scratch's SPECTRUM. */
PORTABLE fading_fit fading_fit_of(const peak_window *window, const whitened_reference *wanted,
                                  const signal_fit *fit, const residual_noise *left);

/* Whether at least that share of the reference matches, give or take so many standard deviations.
 * `noise` is a power at the matched filter's output. */
PORTABLE bool fading_has_share(fading_fit gains, double noise, double share, double deviations);

#endif
