/* With the sub-windows' power spectra P, the number of them that share a frequency is
 *
 *     sum over the bins of (sum of P)^2 / sum over the bins and the sub-windows of P^2
 *
 * Few share one in a word of tones too. But a sweep's frequency goes on as it went, and the steps
 * between random tones have a correlation of -1/2. */
#include "plugin/bank/sweep.h"

#include <string.h>

/* A sub-window's correlation with itself a sample later is the phasor of its frequency. In a real
 * waveform, that is the cosine alone. So a step is measured in both the angle and the cosine. */
static bool moves_steadily(const cf32 *waveform, const uint32_t edges[SUBWINDOWS + 1]) {
    cf64 phasors[SUBWINDOWS];
    for (size_t i = 0; i < SUBWINDOWS; i++) {
        const cf32 *part = waveform + edges[i];
        const size_t count = max_u64(edges[i + 1] - edges[i], 1) - 1;
        const double energy = sqrt(energy_of(part, count) * energy_of(part + 1, count));
        phasors[i] = correlation_of(part + 1, part, count) / (energy + 1e-60);
    }
    double alike = 0, last_angle = 0, last_cosine = 0;
    for (size_t i = 1; i < SUBWINDOWS; i++) {
        const double angle = carg(phasors[i] * conj(phasors[i - 1]));
        const double cosine = creal(phasors[i] - phasors[i - 1]);
        alike += angle * last_angle + cosine * last_cosine;
        last_angle = angle;
        last_cosine = cosine;
    }
    return alike > 0;
}

bool is_sweep(const cf32 *waveform, const uint32_t edges[SUBWINDOWS + 1], const transform *fft,
              cf32 *scratch) {
    if (!moves_steadily(waveform, edges))
        return false;
    const size_t size = fft->size;
    cf32 *spectrum = scratch + size;
    float *sums = (float *)(spectrum + size);
    double apart = 0, together = 0;
    memset(sums, 0, size * sizeof *sums);
    for (size_t i = 0; i < SUBWINDOWS; i++) {
        const size_t count = edges[i + 1] - edges[i];
        transform_run(fft, vector_copy(waveform + edges[i], count, scratch), count, spectrum);
        for (size_t k = 0; k < size; k++) {
            sums[k] += power_of(spectrum[k]);
            apart += squared(power_of(spectrum[k]));
        }
    }
    for (size_t k = 0; k < size; k++)
        together += squared(sums[k]);
    return together < SWEEP_SHARING * apart;
}
