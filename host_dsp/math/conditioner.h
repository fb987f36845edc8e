/* Makes the samples that are searched, when they are not the samples that are handed on: with I and
 * Q swapped, or DC removed. */
#ifndef HOST_DSP_MATH_CONDITIONER_H
#define HOST_DSP_MATH_CONDITIONER_H

#include "host_dsp/math/vector.h"
#include "seam/ring.h"

typedef struct {
    double complex mean;
    uint64_t count; /* of the samples in it */
} running_mean;

typedef struct {
    bool swap_iq;
    uint64_t dc_samples; /* the time constant of the mean that is removed; 0 removes none */
    running_mean *means; /* for each channel; cleared to start again */
} conditioner;

/* From `count` samples of `raw` to the same places in `made`, which is cf32. They do not wrap
 * round the ring. Samples that are not finite stay so. */
void conditioner_run(const conditioner *self, const sample_ring *raw, const sample_ring *made,
                     uint64_t position, size_t count);

#endif
