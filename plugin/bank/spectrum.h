/* A reference's band, on the bins of its bank's transform, and the degrees of freedom of one window
 * of noise in it. */
#ifndef PLUGIN_BANK_SPECTRUM_H
#define PLUGIN_BANK_SPECTRUM_H

#include "host_dsp/fft/transform.h"

enum { SUBWINDOWS = 8, SPECTRUM_TRANSFORMS = 2 };

typedef struct {
    float *smooth; /* |R|^2 averaged over 2 / L to each side, with a mean of 1 */
    float to_mask; /* min(smooth * to_mask, 1) is flat across the band, and falls at its edges */

    /* Noise is weighted by |R|^2 itself, by `smooth` or by the mask. */
    double exact_freedom, smooth_freedom, mask_freedom;
    double mask_samples; /* white noise of unit power has this energy through the mask */

    uint32_t edges[SUBWINDOWS + 1]; /* of sub-windows that share the reference's energy evenly */
} reference_spectrum;

/* The waveform has unit energy. `smooth` goes to free() whether or not this succeeds. */
int spectrum_make(reference_spectrum *self, const cf32 *waveform, uint32_t length,
                  const transform *fft, cf32 *scratch);

static inline float spectrum_mask(const reference_spectrum *self, size_t bin) {
    const float weight = self->smooth[bin] * self->to_mask;
    return weight < 1 ? weight : 1;
}

#endif
