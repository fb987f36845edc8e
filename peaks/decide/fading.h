/* Fits a gain of its own to each eighth of the reference, as a fade or a receiver's AGC needs. */
#ifndef PEAKS_DECIDE_FADING_H
#define PEAKS_DECIDE_FADING_H

#include "peaks/fit/fit.h"

typedef struct {
    double unevenness; /* the gains' variance, less what noise adds, over their squared mean */
    double deviation;  /* of that, in noise */
    double residual;   /* the energy that they leave, through the mask */
    double kept;       /* the share of the band's degrees of freedom that they leave */
    double present;    /* the share of them that stand out of their own sub-windows' residuals */
} fading_fit;

/* Follows the fit and its residual_of(). It overwrites the scratch's SPECTRUM. */
PORTABLE fading_fit fading_fit_of(const peak_window *window, const whitened_reference *wanted,
                                  const signal_fit *fit, const residual_noise *left);

#endif
