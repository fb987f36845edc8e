/* A filter of M taps, from real gains on M bins, by transforms of 4M points. Any threads may use
 * one at once. `work` has room for 4M values, and it and the response are 64-byte aligned. */
#ifndef HOST_DSP_FFT_FILTER_H
#define HOST_DSP_FFT_FILTER_H

#include <stdbool.h>

#include "host_dsp/fft/lane_fft.h"

enum { FILTER_POINTS = 4, RESPONSE_POINTS = 2 }; /* in units of M */

typedef struct {
    const lane_passes *passes;
    filter_tables tables;
} fir_filter;

/* From a transform of M points, at least 1,024, which must outlast it. Returns false if memory
 * runs out. filter_destroy() follows either way. */
bool filter_create(fir_filter *self, const lane_fft *of_taps);
void filter_destroy(fir_filter *self);

static inline void filter_design(const fir_filter *self, const float *gains, cf32 *work,
                                 cf32 *response) {
    self->passes->design(&self->tables, gains, work, response);
}

/* Gives the middle 3M of 4M samples. `out` may be `samples`. */
static inline void filter_run(const fir_filter *self, const cf32 *response, const cf32 *samples,
                              cf32 *work, cf32 *out) {
    self->passes->filter(&self->tables, response, samples, work, out);
}

#endif
