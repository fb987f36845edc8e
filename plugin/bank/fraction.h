/* Makes a reference's table of the early-late discriminator's error, by delaying it with a windowed
 * sinc. Only the samples of the peak's window are used. */
#ifndef PLUGIN_BANK_FRACTION_H
#define PLUGIN_BANK_FRACTION_H

#include "peaks/reference.h"

/* A waveform's mean rotation in one sample, or 1 if it fills the band. */
double complex fraction_carrier_of(const cf32 *waveform, size_t length);

fraction_model fraction_calibrate(const cf32 *waveform, size_t length);

#endif
