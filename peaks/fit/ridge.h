/* A chirp that is off in frequency looks like one that is late, and only its ends tell the two
 * apart. Where one frequency is searched, a fit may leave it only if the ends show that it must. */
#ifndef PEAKS_FIT_RIDGE_H
#define PEAKS_FIT_RIDGE_H

#include "peaks/fit/fit.h"

/* Returns whether the fit has slid along a chirp's ridge without cause, and if so gives the point
 * of the ridge at the frequency that is searched. It leaves the fit's filter as it is. */
PORTABLE bool ridge_has_slid(const peak_window *window, const whitened_reference *wanted,
                             const signal_fit *fit, fit_point *searched);

#endif
