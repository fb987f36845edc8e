/* With the sub-windows' power spectra P, the number of them that share a frequency is
 *
 *     sum over the bins of (sum of P)^2 / sum over the bins and the sub-windows of P^2 */
#include "plugin/bank/sweep.h"

#include <string.h>

bool is_sweep(const cf32 *waveform, const uint32_t edges[SUBWINDOWS + 1], const transform *fft,
              cf32 *scratch) {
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
