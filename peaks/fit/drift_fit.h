/* Finds a peak's drift between the steps that were searched. */
#ifndef PEAKS_FIT_DRIFT_FIT_H
#define PEAKS_FIT_DRIFT_FIT_H

#include "peaks/fit/fit.h"

/* Returns a better value for the window's drift, within one step of its row's. It overwrites the
 * scratch's SPARE, SPECTRUM and RAMP. */
PORTABLE double drift_fit(const peak_window *window, const whitened_reference *wanted,
                          fit_point at);

#endif
