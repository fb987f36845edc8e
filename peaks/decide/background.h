/* The background of a candidate, measured on the windows before it. With none, its own residual
 * stands in for them. */
#ifndef PEAKS_DECIDE_BACKGROUND_H
#define PEAKS_DECIDE_BACKGROUND_H

#include "peaks/fit/residual.h"

typedef struct {
    double power;       /* the median of the windows' mean |c|^2, at the candidate's frequency */
    double quiet_power; /* the same at the quietest window's level */
    double freedom;     /* of the median */
    double noise; /* the most energy that the noise among it would leave in one window's band */
} background;

/* Follows residual_of(), and uses only the first two transforms of the scratch. */
PORTABLE background background_of(const peak_window *window, const whitened_reference *wanted,
                                  double frequency, const residual_noise *own);

#endif
