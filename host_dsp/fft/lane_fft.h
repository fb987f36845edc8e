/* An FFT on the CPU's widest vectors, and a FIR filter built from its passes. The first pass
 * can apply a window or a product, and the last can take powers. */
#ifndef HOST_DSP_FFT_LANE_FFT_H
#define HOST_DSP_FFT_LANE_FFT_H

#include <stdbool.h>

#include "host_dsp/fft/lane_passes.h"

enum { LANE_FFT_SMALLEST = 16, LANE_FFT_LARGEST = 1 << 20 };

/* Shared by all of the process's transforms of one size and vector width. */
typedef struct {
    const lane_passes *passes;
    lane_tables tables;
    uint32_t users;
} lane_fft;

/* The passes for this CPU's widest vectors of at most `most_lanes` lanes. */
const lane_passes *lane_fft_passes(uint32_t most_lanes);

/* `size` is at least lanes^2. Returns NULL if memory runs out. */
const lane_fft *lane_fft_take(uint32_t size, const lane_passes *passes);
void lane_fft_give_back(const lane_fft *self);

/* Whether a pruned FFT is the quicker way to so many bins. */
bool lane_fft_may_prune(const lane_fft *self, size_t count);

/* Lists the bins that are marked, for the pruned FFT. `wanted` has room for them. */
void lane_fft_list_bins(const lane_fft *self, const bool *marks, pruned_bin *wanted);

enum { FILTER_POINTS = 4, FILTER_WORK = 6 }; /* in units of M */

/* A thread-safe FIR filter of M taps, designed from real gains on M bins and run by FFTs of 4M. */
typedef struct {
    const lane_passes *passes;
    filter_tables tables;
} fir_filter;

/* `of_taps` has M >= 1,024 points and must outlive the filter. Returns false if memory runs out.
 * Call filter_destroy() either way. */
bool filter_create(fir_filter *self, const lane_fft *of_taps);
void filter_destroy(fir_filter *self);

/* Gives the middle 3M of 4M samples. `out` may be `samples`. `work` is 64-byte aligned. */
static inline void filter_run(const fir_filter *self, const float *gains, const cf32 *samples,
                              cf32 *work, cf32 *out) {
    self->passes->filter(&self->tables, gains, samples, work, out);
}

#endif
