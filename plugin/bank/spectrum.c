#include "plugin/bank/spectrum.h"

#include <string.h>

#include "plugin/error.h"
#include "rules/constants.h"

static void find_edges(reference_spectrum *self, const cf32 *waveform, uint32_t length) {
    double energy = 0;
    for (uint32_t i = 1, k = 0; i < SUBWINDOWS; self->edges[i++] = k)
        while (k < length && energy + power_of(waveform[k]) / 2 < (double)i / SUBWINDOWS)
            energy += power_of(waveform[k++]);
    self->edges[SUBWINDOWS] = length;
}

/* Weights w on noise's spectrum leave L (mean of w)^2 / (mean of w^2) degrees of freedom. */
int spectrum_make(reference_spectrum *self, const cf32 *waveform, uint32_t length,
                  const transform *fft, cf32 *scratch) {
    const size_t size = fft->size, reach = min_u64(2 * size / length, size / 2 - 1);
    *self = (reference_spectrum){vector_allocate(size, sizeof(float))};
    if (!self->smooth)
        return fail_memory("the references");
    find_edges(self, waveform, length);
    cf32 *spectrum = scratch + size;
    transform_run(fft, memcpy(scratch, waveform, length * sizeof(cf32)), length, spectrum);

    double sum = 0, exact = 0, smooth = 0, usual = 0;
    for (size_t k = 0; k < 2 * reach; k++)
        sum += power_of(spectrum[(k - reach) & (size - 1)]);
    for (size_t k = 0; k < size; k++) {
        const double power = power_of(spectrum[k]);
        sum += power_of(spectrum[(k + reach) & (size - 1)]);
        self->smooth[k] = (float)fmax(sum / (double)(2 * reach + 1), 0);
        sum -= power_of(spectrum[(k - reach) & (size - 1)]);
        exact += power * power / (double)size;
        smooth += power * self->smooth[k] / (double)size;
        usual += pow(self->smooth[k], 2) / (double)size;
    }
    self->to_mask = (float)(1 / (usual * BAND_EDGE));
    double squares = 0;
    for (size_t k = 0; k < size; k++) {
        self->mask_samples += (double)spectrum_mask(self, k) * length / (double)size;
        squares += pow(spectrum_mask(self, k), 2) * length / (double)size;
    }
    self->exact_freedom = length / exact;
    self->smooth_freedom = length / smooth;
    self->mask_freedom = self->mask_samples * self->mask_samples / squares;
    return PEAKTAG_OK;
}
