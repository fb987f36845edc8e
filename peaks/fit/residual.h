/* The noise at the matched filter's output, measured on a peak's residual after cancellation. */
#ifndef PEAKS_FIT_RESIDUAL_H
#define PEAKS_FIT_RESIDUAL_H

#include "peaks/window.h"

/* The reference before and after whitening. It occupies two transforms of the scratch. */
typedef struct {
    const cf32 *plain, *whitened; /* spectra */
    double kept;                  /* the share of the correlation's peak that the gains leave */
    double freedom;               /* of the noise that they leave at the filter's output */
} whitened_reference;

PORTABLE whitened_reference residual_prepare(const peak_window *window);

typedef struct {
    double energy;   /* of the windows that were measured, with the signal */
    double power;    /* at the filter's output, in the units of |c|^2 */
    double smooth;   /* the same through the smoothed spectrum, which has no lines */
    double in_band;  /* its energy through the mask */
    double improper; /* the share of `power` that lies along one axis of the complex plane */
    cf32 amplitude;  /* of the signal that the last period's spectrum has lost */
} residual_noise;

/* For a signal at that frequency, in cycles a sample, and that fraction of a sample late. The last
 * period's residual spectrum is left in the scratch's SPECTRUM, at any scale, and the signal's in
 * SPARE. */
PORTABLE residual_noise residual_of(const peak_window *window, const whitened_reference *wanted,
                                    double frequency, double fraction);

/* The spectral flatness of that residual outside the reference's band: 1 for white noise. */
PORTABLE double residual_flatness_outside(const peak_window *window);

/* The improper share that real white noise has at the filter's output; 0 for complex samples. It
 * overwrites the scratch's SPARE. */
PORTABLE double residual_improper_if_real(const peak_window *window, double frequency);

#endif
