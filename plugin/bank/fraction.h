/* Where, between two samples, a peak truly lies.
 *
 * The early-late discriminator's error is Re((c(n+1) - c(n-1)) / c(n)), with the reference's own
 * carrier removed and only the samples of the peak's window used. How it grows with the delay
 * depends on the waveform, so each reference gets a table, made by delaying it with a windowed
 * sinc. */
#ifndef PLUGIN_BANK_FRACTION_H
#define PLUGIN_BANK_FRACTION_H

#include "host_dsp/math/vector.h"

enum { FRACTION_STEPS = 16 };

typedef struct {
    double complex carrier;          /* the reference's rotation in one sample */
    float curve[FRACTION_STEPS + 1]; /* at delays of -0.5 ... 0.5 */
} fraction_model;

/* A waveform's mean rotation in one sample, or 1 if it fills the band. */
double complex fraction_carrier_of(const cf32 *waveform, size_t length);

fraction_model fraction_calibrate(const cf32 *waveform, size_t length);

/* The error times |on_time|^2, which may be summed over periods. `turn` is the carrier's rotation
 * in one sample, the reference's own included. */
double fraction_discriminator(double complex early, double complex on_time, double complex late,
                              double complex turn);

double fraction_from_error(const fraction_model *model, double error);

#endif
