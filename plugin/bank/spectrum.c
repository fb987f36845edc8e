#include "plugin/bank/spectrum.h"

#include <string.h>

#include "plugin/bank/fraction.h"
#include "plugin/error.h"
#include "rules/constants.h"

static void find_edges(reference_spectrum *self, const cf32 *waveform, uint32_t length) {
    double energy = 0;
    for (uint32_t i = 1, k = 0; i < SUBWINDOWS; self->edges[i++] = k)
        while (k < length && energy + power_of(waveform[k]) / 2 < (double)i / SUBWINDOWS)
            energy += power_of(waveform[k++]);
    self->edges[SUBWINDOWS] = length;
}

/* The band that leaves equal parts of the rest on each side. The spectrum is a circle, which is cut
 * opposite its mean. */
static frequency_band band_holding(const cf32 *spectrum, size_t size, double mean, double share) {
    const int64_t first = llround(mean * (double)size) - (int64_t)size / 2;
    int64_t low = first, high = first + (int64_t)size - 1;
    const double rest = (1 - share) / 2 * (double)size;
    for (double sum = 0;
         low < high && (sum += power_of(spectrum[(size_t)low & (size - 1)])) < rest;)
        low++;
    for (double sum = 0;
         high > low && (sum += power_of(spectrum[(size_t)high & (size - 1)])) < rest;)
        high--;
    return (frequency_band){(double)(low + high) / 2 / (double)size,
                            (double)(high - low + 1) / (double)size};
}

reference_bands spectrum_bands(const cf32 *waveform, uint32_t length, const transform *fft,
                               cf32 *scratch) {
    cf32 *spectrum = scratch + fft->size;
    transform_run(fft, memcpy(scratch, waveform, length * sizeof(cf32)), length, spectrum);
    double squares = 0;
    for (size_t k = 0; k < fft->size; k++)
        squares += pow(power_of(spectrum[k]), 2) / fft->size;
    const double mean = carg(fraction_carrier_of(waveform, length)) / (2 * M_PI);
    return (reference_bands){band_holding(spectrum, fft->size, mean, 0.9),
                             band_holding(spectrum, fft->size, mean, 0.98), length / squares};
}

/* Weights w on noise's spectrum leave L (mean of w)^2 / (mean of w^2) degrees of freedom. */
int spectrum_make(reference_spectrum *self, const cf32 *waveform, uint32_t length,
                  const transform *fft, cf32 *scratch, frequency_band *occupied) {
    const size_t size = fft->size, reach = min_u64(2 * size / length, size / 2 - 1);
    *self = (reference_spectrum){.smooth = vector_allocate(size, sizeof(float))};
    if (!self->smooth)
        return fail_memory("the references");
    find_edges(self, waveform, length);
    const reference_bands bands = spectrum_bands(waveform, length, fft, scratch);
    *occupied = bands.occupied;
    const cf32 *spectrum = scratch + size;

    double sum = 0, smooth = 0, usual = 0;
    for (size_t k = 0; k < 2 * reach; k++)
        sum += power_of(spectrum[(k - reach) & (size - 1)]);
    for (size_t k = 0; k < size; k++) {
        const double power = power_of(spectrum[k]);
        sum += power_of(spectrum[(k + reach) & (size - 1)]);
        self->smooth[k] = (float)fmax(sum / (double)(2 * reach + 1), 0);
        sum -= power_of(spectrum[(k - reach) & (size - 1)]);
        smooth += power * self->smooth[k] / (double)size;
        usual += pow(self->smooth[k], 2) / (double)size;
    }
    self->to_mask = (float)(1 / (usual * BAND_EDGE));
    double squares = 0;
    for (size_t k = 0; k < size; k++) {
        self->mask_samples += (double)spectrum_mask(self, k) * length / (double)size;
        squares += pow(spectrum_mask(self, k), 2) * length / (double)size;
    }
    self->exact_freedom = bands.freedom;
    self->smooth_freedom = length / smooth;
    self->mask_freedom = self->mask_samples * self->mask_samples / squares;
    return PEAKTAG_OK;
}
