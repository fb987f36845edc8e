/* Overlap-save, as on the back ends: the grid's frequencies are shifts of a few spectra. */
#include "plugin/confirm/rescan.h"

#include <string.h>

#include "host_dsp/fft/weights.h"
#include "host_dsp/math/mixer.h"

/* One segment of lags. Its floats lie in the window's scratch, after SPECTRUM. */
typedef struct {
    peak_window at; /* its first lag */
    size_t size, lags;
    cf32 *spectra;  /* [period], each split complex */
    float *doubled; /* a reference's, as re, re, im, im, so that a shift reads straight on */
    float *weights, *powers, *sums;
    float highest;
    const number_range *skipped;
    size_t skipped_count;
} segment;

size_t rescan_room(const peak_window *at) {
    return (at->plan->periods + 1ULL) * at->size;
}

static split_complex spectrum_of(const segment *self, uint32_t period) {
    float *values = (float *)(self->spectra + period * self->size);
    return (split_complex){values, values + self->size};
}

static void take_segment(segment *self) {
    const peak_window *at = &self->at;
    const bank_plan *plan = at->plan;
    const size_t count = self->lags + plan->length - 1;
    cf32 *padded = self->spectra + plan->periods * self->size;
    memset(self->weights, 0, self->lags * sizeof(float));
    for (uint32_t period = 0; period < plan->periods; period++) {
        memcpy(padded, window_read(at, period, NULL), count * sizeof(cf32));
        memset(padded + count, 0, (self->size - count) * sizeof(cf32));
        energy_weights(padded, count, plan->length, self->lags, 1, (double *)at->scratch,
                       self->powers);
        for (size_t n = 0; n < self->lags; n++)
            self->weights[n] += self->powers[n];
        transform_split_complex(at->fft, padded, at->scratch, spectrum_of(self, period));
    }
    const number_range own = {(int64_t)at->lag, (int64_t)(at->lag + self->lags)};
    for (size_t i = 0; i < self->skipped_count; i++) {
        const number_range both = range_overlap(self->skipped[i], own);
        for (int64_t lag = both.first; lag < both.end; lag++)
            self->weights[lag - own.first] = 0;
    }
}

static void take_reference(segment *self, uint32_t bin) {
    const peak_window *at = &self->at;
    const size_t size = self->size, length = at->plan->length;
    cf32 *padded = self->spectra + at->plan->periods * size;
    window_mixed(at, grid_frequency(&at->plan->grid, bin), padded);
    vector_scale(padded, length, 1 / (float)size);
    memset(padded + length, 0, (size - length) * sizeof(cf32));
    const split_complex first = {self->doubled, self->doubled + 2 * size};
    transform_split_complex(at->fft, padded, self->at.scratch, first);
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

static void search_bin(segment *self, grid_walk walk, uint32_t bin, peak_window *best) {
    const peak_window *at = &self->at;
    float *shifted = self->doubled + self->size - grid_walk_shift(walk, bin, at->size);
    float highest = 0;
    for (uint32_t period = 0; period < at->plan->periods; period++) {
        transform_product(at->fft, (split_complex){shifted, shifted + 2 * self->size},
                          spectrum_of(self, period), self->at.scratch, self->powers);
        highest = add_scores(self->sums, self->powers, self->weights, self->lags, period == 0);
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
static void search_code_doppler(segment *self, grid_walk walk, uint32_t end, peak_window *best) {
    take_segment(self);
    for (uint32_t first = self->at.bin; first < min_u64(self->at.bin + walk.classes, end);
         first++) {
        take_reference(self, first % walk.classes);
        for (uint32_t bin = first; bin < end; bin += walk.classes)
            search_bin(self, walk, bin, best);
    }
}

void rescan(peak_window *window, cf32 *room, const number_range *skipped, size_t skipped_count) {
    const bank_plan *plan = window->plan;
    const size_t size = window->size, hop = size - plan->length + 1;
    const grid_walk walk = grid_walk_for(&plan->grid, size);
    const uint32_t group =
        plan->code_dopplers.bins > 0 ? plan->code_dopplers.bins : plan->grid.count;
    segment one = {*window,
                   size,
                   .spectra = room,
                   (float *)window_scratch(window, SPECTRUM + 1),
                   .skipped = skipped,
                   skipped_count};
    one.weights = one.doubled + 4 * size;
    one.powers = one.weights + size;
    one.sums = one.powers + size;
    for (int64_t first = window->lags.first; first < window->lags.end; first += (int64_t)hop) {
        one.at.lag = (uint64_t)first;
        one.lags = min_u64(hop, (uint64_t)(window->lags.end - first));
        for (one.at.bin = 0; one.at.bin < plan->grid.count; one.at.bin += group)
            search_code_doppler(&one, walk, (uint32_t)min_u64(one.at.bin + group, plan->grid.count),
                                window);
    }
}
