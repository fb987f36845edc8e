/* Fits by filters that go by the reference's modulation, and not by its spectral lines. */
#ifndef PEAKS_DECIDE_MODULATION_H
#define PEAKS_DECIDE_MODULATION_H

#include "peaks/fit/residual.h"

typedef struct {
    double gain;       /* over the matched filter's */
    double more_noise; /* its noise's power over the matched filter's, at equal gain */
} modulation_fit;

typedef struct {
    modulation_fit inverse; /* by the inverse filter, in which any line counts for little */
    modulation_fit depth;   /* by the reference less its carrier: 1 - off / on, in on-off keying */
} modulation_fits;

/* From the spectra that residual_of() has just left in the scratch, which it keeps. */
PORTABLE modulation_fits modulation_fits_of(const peak_window *window, const residual_noise *left);

#endif
