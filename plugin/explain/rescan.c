/* Overlap-save, as on the back ends: the grid's frequencies are shifts of a few spectra. */
#include "plugin/explain/rescan.h"

#include <string.h>

#include "host_dsp/fft/weights.h"
#include "host_dsp/math/mixer.h"

/* One segment of lags. Its arrays of floats lie in the site's scratch, past the two spare
 * transforms. */
typedef struct {
    peak_site at; /* its first lag */
    size_t size, lags;
    cf32 *spectra;  /* [look], each parted */
    float *doubled; /* a reference's, as re, re, im, im, so that a shift reads straight on */
    float *weights, *powers, *sums;
    float highest;
} segment;

size_t rescan_room(const bank *of) {
    return (of->plan.looks + 1ULL) * of->fft.size;
}

static parted spectrum_of(const segment *self, uint32_t look) {
    float *values = (float *)(self->spectra + look * self->size);
    return (parted){values, values + self->size};
}

static void take_segment(segment *self) {
    const peak_site *at = &self->at;
    const bank_plan *plan = &at->bank->plan;
    const size_t count = self->lags + plan->length - 1;
    cf32 *padded = self->spectra + plan->looks * self->size;
    memset(self->weights, 0, self->lags * sizeof(float));
    for (uint32_t look = 0; look < plan->looks; look++) {
        memcpy(padded, site_read(at, look, NULL), count * sizeof(cf32));
        memset(padded + count, 0, (self->size - count) * sizeof(cf32));
        energy_weights(padded, count, plan->length, self->lags, 1, (double *)at->scratch,
                       self->powers);
        for (size_t n = 0; n < self->lags; n++)
            self->weights[n] += self->powers[n];
        transform_parted(&at->bank->fft, padded, at->scratch, spectrum_of(self, look));
    }
}

static void take_reference(segment *self, uint32_t bin) {
    const bank *of = self->at.bank;
    const size_t size = self->size, length = of->plan.length;
    cf32 *padded = self->spectra + of->plan.looks * size;
    mix(bank_waveform(of, self->at.row), length, grid_frequency(&of->plan.grid, bin), padded);
    vector_scale(padded, length, 1 / (float)size);
    memset(padded + length, 0, (size - length) * sizeof(cf32));
    const parted first = {self->doubled, self->doubled + 2 * size};
    transform_parted(&of->fft, padded, self->at.scratch, first);
    memcpy(first.real + size, first.real, size * sizeof(float));
    memcpy(first.imaginary + size, first.imaginary, size * sizeof(float));
}

VECTORISED static float add_scores(float *restrict sums, const float *powers, const float *weights,
                                   size_t count, bool is_first) {
    float highest = 0;
#pragma omp simd reduction(max : highest)
    for (size_t n = 0; n < count; n++) {
        sums[n] = (is_first ? 0 : sums[n]) + powers[n] * weights[n];
        highest = sums[n] > highest ? sums[n] : highest;
    }
    return highest;
}

static void search_bin(segment *self, grid_walk walk, uint32_t bin, peak_site *best) {
    const bank *of = self->at.bank;
    float *shifted = self->doubled + self->size - grid_walk_shift(walk, bin, of->fft.size);
    float highest = 0;
    for (uint32_t look = 0; look < of->plan.looks; look++) {
        transform_product(&of->fft, (parted){shifted, shifted + 2 * self->size},
                          spectrum_of(self, look), self->at.scratch, self->powers);
        highest = add_scores(self->sums, self->powers, self->weights, self->lags, look == 0);
    }
    for (size_t n = 0; highest > self->highest && n < self->lags; n++) {
        if (self->sums[n] == highest) {
            self->highest = highest;
            best->lag = self->at.lag + n;
            best->bin = bin;
        }
    }
}

/* The frequencies from the segment's own up to `end`. */
static void search_pace(segment *self, grid_walk walk, uint32_t end, peak_site *best) {
    take_segment(self);
    for (uint32_t first = self->at.bin; first < min_u64(self->at.bin + walk.classes, end);
         first++) {
        take_reference(self, first % walk.classes);
        for (uint32_t bin = first; bin < end; bin += walk.classes)
            search_bin(self, walk, bin, best);
    }
}

void rescan(peak_site *site, cf32 *room) {
    const bank_plan *plan = &site->bank->plan;
    const size_t size = site->bank->fft.size, hop = size - plan->length + 1;
    const grid_walk walk = grid_walk_for(&plan->grid, size);
    const uint32_t pace_bins = plan->paces.bins > 0 ? plan->paces.bins : plan->grid.count;
    float *floats = (float *)site_scratch(site, SPECTRUM + 1);
    segment one = {*site,
                   size,
                   .spectra = room,
                   floats,
                   floats + 4 * size,
                   floats + 5 * size,
                   floats + 6 * size};
    for (int64_t first = site->lags.first; first < site->lags.end; first += (int64_t)hop) {
        one.at.lag = (uint64_t)first;
        one.lags = min_u64(hop, (uint64_t)(site->lags.end - first));
        for (one.at.bin = 0; one.at.bin < plan->grid.count; one.at.bin += pace_bins)
            search_pace(&one, walk, (uint32_t)min_u64(one.at.bin + pace_bins, plan->grid.count),
                        site);
    }
}
