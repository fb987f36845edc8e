/* Measures a reference's band. */
#ifndef PLUGIN_BANK_SPECTRUM_H
#define PLUGIN_BANK_SPECTRUM_H

#include "peaks/reference.h"

enum { SPECTRUM_TRANSFORMS = 2 };

/* In cycles a sample. */
typedef struct {
    double centre, width;
} frequency_band;

typedef struct {
    frequency_band occupied; /* 90% of the energy, which is about the main lobe of a square pulse */
    frequency_band needed;   /* 98%: a filter that passes only this loses 0.09 dB */
    double freedom;          /* of noise that has its spectrum, in one window */
} reference_bands;

/* It leaves the spectrum in the scratch's second transform. */
reference_bands spectrum_bands(const cf32 *waveform, uint32_t length, const transform *fft,
                               cf32 *scratch);

/* The waveform has unit energy. `smooth` goes to free() whether or not this succeeds. */
int spectrum_make(reference_spectrum *self, const cf32 *waveform, uint32_t length,
                  const transform *fft, cf32 *scratch, frequency_band *occupied);

/* Signals that lie this far apart do not hide each other. Even a plain pulse's peak spans several
 * times 1 / L. */
static inline double band_least_apart(frequency_band occupied, uint32_t length) {
    return fmax(occupied.width, 8.0 / length);
}

#endif
