/* Finds a peak's drift between the steps that were searched. */
#ifndef PLUGIN_FIT_DRIFT_FIT_H
#define PLUGIN_FIT_DRIFT_FIT_H

#include "plugin/fit/fit.h"

typedef struct {
    double drift; /* beyond that of the window's row */
    double phase; /* that this adds to the fit's */
    double gain;  /* that it multiplies the fit's by */
} drift_fit;

/* It overwrites the scratch's SPARE, SPECTRUM and RAMP. */
drift_fit drift_fit_of(const peak_window *window, const whitened_reference *wanted, fit_point at);

#endif
