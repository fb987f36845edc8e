/* What the screen's kernels share.
 *
 * A warp transforms 4,096 points, so a line of F times that many is F *phases*. Phase p has the
 * outputs p, p + F ..., and is the transform of the sum of the product's F *folds*, with the
 * reference turned to suit. An *item* is one phase of one line, numbered [strip][phase][bin]. */
#ifndef KERNELS_SCREEN_ARRAYS_CUH
#define KERNELS_SCREEN_ARRAYS_CUH
#include "kernels/device/candidates.cuh"
#include "kernels/device/half_fft.cuh"
#include "rules/screen.h"

/* The energies that the two spectra are scaled to. No sum of their product can then overflow, and
 * white noise comes out with an amplitude of 4. */
constexpr float INPUT_ENERGY = 1 << 20, REFERENCE_ENERGY = 1 << 8;
constexpr float LARGEST_HALF = 65504;

/* The rounding errors' deviation is about 2^-10 of a line's, and the margin is 2^-7. Small values
 * err by an amount of their own, and a peak by a share of itself. */
constexpr float ROUNDING_DOUBT = 0x1p-14F, LEAST_MARGIN = 0x1p-8F, ROUNDING_SHARE = 0x1p-8F;

/* What a method has made of a job's segments. */
struct segment_arrays {
    const float2 *spectra; /* [transform][pitch] */
    const float *weights;  /* [transform][weights_pitch] */
    uint32_t pitch, weights_pitch;
    uint32_t threads; /* of the block_fft in whose order the weights lie; 0 for the lags' order */

    DEVICE float weight(size_t transform, uint32_t lag) const {
        const uint32_t within = lag & (threads - 1);
        const uint32_t place =
            threads ? lag - within + lag % POINTS * (threads / POINTS) + within / POINTS : lag;
        return __ldg(weights + transform * weights_pitch + place);
    }
};

/* Of one transform. */
struct segment_gauge {
    float scale;  /* from |c| to the screen's amplitude */
    float margin; /* in |c| */
    float highest_weight;
};

struct screen_arrays {
    screen_shape shape;
    uint32_t size, hop, folds;
    uint32_t outputs; /* of each item, that are worked out: the first half, three quarters or all */
    grid_walk walk;
    /* A shift of one bin moves each sheet on to the next, so neighbouring shifts share most of
     * their sheets. Each shift starts this many further on, among so many in all. */
    uint32_t fragments_apart, fragments;
    const half_fft_tables *tables;
    quad *references; /* [reference][class][phase][fold][sheet][quad] */
    float *doubts;    /* [size]: what each of the input's bins adds to a margin's square */

    /* For one job. */
    quad *input; /* [transform][fold][sheet][quad] */
    segment_gauge *gauges;
    float *weights;       /* [transform][point]: the highest up to the next */
    quad *period_weights; /* [transform][phase][output]: for a dwell, scaled */
    quad *limits;         /* [strip][group][phase][output]: their squares, negated */
    uint32_t groups, group_bins;
};

/* In a dwell the screen adds up scores, times this. */
DEVICE float dwell_unit(const bank_plan &plan) {
    return static_cast<float>(plan.length) * static_cast<float>(plan.periods);
}

#endif
