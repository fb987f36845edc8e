#include "plugin/bank/skirts.h"

#include "host_dsp/math/mixer.h"

enum { TAPERS_IN_LENGTH = 8 };

spectral_skirts skirts_of(const cf32 *waveform, uint32_t length, double centre, double first,
                          const transform *fft, cf32 *scratch) {
    const uint32_t taper = length / TAPERS_IN_LENGTH, size = fft->size;
    cf32 *spectrum = scratch + size;
    mix(waveform, length, -centre, scratch);
    for (uint32_t k = 0; k < taper; k++) {
        const float weight = (float)pow(sin(M_PI / 2 * (k + 0.5) / taper), 2);
        scratch[k] *= weight;
        scratch[length - 1 - k] *= weight;
    }
    transform_run(fft, scratch, length, spectrum);
    spectral_skirts made = {(float)first};
    for (int i = 0; i < SKIRT_STEPS; i++) {
        const size_t from = (size_t)ceil(first * size * exp2(i / 2.0));
        const size_t end = (size_t)fmin(ceil(first * size * exp2((i + 1) / 2.0)), size / 2.0 + 1);
        double above = 0, below = 0;
        for (size_t k = from; k < end; k++) {
            above += power_of(spectrum[k]);
            below += power_of(spectrum[size - k]);
        }
        made.densities[i] = from < end ? (float)(fmax(above, below) / (double)(end - from)) : 0;
    }
    return made;
}
