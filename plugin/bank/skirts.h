/* How a reference's spectrum falls off outside its band. Its own two ends are tapered, as in a
 * packet they are no edges. */
#ifndef PLUGIN_BANK_SKIRTS_H
#define PLUGIN_BANK_SKIRTS_H

#include "host_dsp/fft/transform.h"

enum { SKIRT_STEPS = 24 };

/* Step i is half an octave of distance from the band's centre, from first * 2^(i / 2) on. */
typedef struct {
    float first;
    float densities[SKIRT_STEPS]; /* of its energy, over one cycle a sample, on the higher side */
} spectral_skirts;

/* The waveform has unit energy, and the scratch has room for two transforms. */
spectral_skirts skirts_of(const cf32 *waveform, uint32_t length, double centre, double first,
                          const transform *fft, cf32 *scratch);

/* It is 0 within the band, and beyond the last step. */
static inline double skirt_density(const spectral_skirts *self, double distance) {
    const double step = 2 * log2(distance / self->first);
    return step >= 0 && step < SKIRT_STEPS ? self->densities[(int)step] : 0;
}

#endif
