/* A filter of M taps, from real gains on M bins, by transforms of 4M points. Any threads may use
 * one at once. */
#ifndef HOST_DSP_FFT_FILTER_H
#define HOST_DSP_FFT_FILTER_H

#include <stdbool.h>

#include "host_dsp/fft/lane_fft.h"

enum { FILTER_POINTS = 4, FILTER_WORK = 6 }; /* in units of M */

typedef struct {
    const lane_passes *passes;
    filter_tables tables;
} fir_filter;

/* From a transform of M points, at least 1,024, which must outlast it. Returns false if memory
 * runs out. filter_destroy() follows either way. */
bool filter_create(fir_filter *self, const lane_fft *of_taps);
void filter_destroy(fir_filter *self);

/* Gives the middle 3M of 4M samples. `out` may be `samples`. `work` is 64-byte aligned. */
static inline void filter_run(const fir_filter *self, const float *gains, const cf32 *samples,
                              cf32 *work, cf32 *out) {
    self->passes->filter(&self->tables, gains, samples, work, out);
}

#endif
