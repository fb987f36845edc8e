/* A reference's band, on the bins of its bank's transform, and the degrees of freedom of one window
 * of noise in it. */
#ifndef PLUGIN_BANK_SPECTRUM_H
#define PLUGIN_BANK_SPECTRUM_H

#include "plugin/bank/skirts.h"

enum { SUBWINDOWS = 8, SPECTRUM_TRANSFORMS = 2 };

/* In cycles a sample. */
typedef struct {
    double centre, width;
} frequency_band;

typedef struct {
    frequency_band occupied; /* 90% of the energy, which is about the main lobe of a square pulse */
    frequency_band needed;   /* 98%: a filter that passes only this loses 0.09 dB */
    double freedom;          /* of noise that has its spectrum, in one window */
} reference_bands;

typedef struct {
    frequency_band occupied;
    spectral_skirts skirts;
    float *smooth; /* |R|^2 averaged over 2 / L to each side, with a mean of 1 */
    float to_mask; /* min(smooth * to_mask, 1) is flat across the band, and falls at its edges */

    /* Noise is weighted by |R|^2 itself, by `smooth` or by the mask. */
    double exact_freedom, smooth_freedom, mask_freedom;
    double mask_samples; /* white noise of unit power has this energy through the mask */

    uint32_t edges[SUBWINDOWS + 1]; /* of sub-windows that share the reference's energy evenly */
} reference_spectrum;

/* The share of a spectrum's energy that is not one line, from its degrees of freedom. A line
 * has 1.5 in a window, and a real tone is two lines. */
static inline double share_beside_line(double freedom, bool is_mirrored) {
    return 1 - sqrt((is_mirrored ? 3 : 1.5) / freedom);
}

/* It leaves the spectrum in the scratch's second transform. */
reference_bands spectrum_bands(const cf32 *waveform, uint32_t length, const transform *fft,
                               cf32 *scratch);

/* The waveform has unit energy. `smooth` goes to free() whether or not this succeeds. */
int spectrum_make(reference_spectrum *self, const cf32 *waveform, uint32_t length,
                  const transform *fft, cf32 *scratch);

/* Signals that lie this far apart do not hide each other. Even a plain pulse's peak spans several
 * times 1 / L. */
static inline double band_least_apart(frequency_band occupied, uint32_t length) {
    return fmax(occupied.width, 8.0 / length);
}

static inline float spectrum_mask(const reference_spectrum *self, size_t bin) {
    const float weight = self->smooth[bin] * self->to_mask;
    return weight < 1 ? weight : 1;
}

#endif
