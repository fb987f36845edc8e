/* The data layout of the screen.
 *
 * A warp transforms 4,096 points, so an FFT of 4,096 F points is split into F phases. Phase p has
 * the outputs p, p + F ...: it is the FFT of the sum of the product's F folds of 4,096 bins, with
 * the phase's twiddles built into the reference. An item is one phase: [strip][phase][bin]. */
#ifndef KERNELS_SCREEN_ARRAYS_CUH
#define KERNELS_SCREEN_ARRAYS_CUH
#include "kernels/device/candidates.cuh"
#include "kernels/device/half_fft.cuh"
#include "rules/screen.h"

/* The energies that the two spectra are scaled to. No sum of their product can then overflow, and
 * white noise comes out with an amplitude of 4. */
constexpr float INPUT_ENERGY = 1 << 20, REFERENCE_ENERGY = 1 << 8;
constexpr float LARGEST_HALF = 65504;

/* Rounding errors have about 2^-10 of the output's RMS; the margin is 2^-7, or 2^-14 in power.
 * LEAST_MARGIN covers underflow, and ROUNDING_SHARE is a peak's relative error. */
constexpr float ROUNDING_POWER = 0x1p-14F, LEAST_MARGIN = 0x1p-8F, ROUNDING_SHARE = 0x1p-8F;

/* An item's limits: one for each output, and then the lowest of each set's, as [lane][set]. */
constexpr uint32_t LIMIT_QUADS = OUTPUT_QUADS + WARP;

/* A job's forward transforms and weights, as a method leaves them. */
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

struct segment_level {
    float scale;  /* from |c| to the screen's amplitude */
    float margin; /* in |c| */
    float highest_weight;
};

struct screen_arrays {
    screen_shape shape;
    uint32_t size, hop, folds;
    uint32_t outputs; /* computed for each item: the first half, three quarters or all */
    grid_walk walk;
    /* A shift of one bin turns fragment c into c + 1, so neighbouring shifts share most fragments.
     * Each shift starts `fragments_apart` further on, among `fragments` in all. */
    uint32_t fragments_apart, fragments;
    const half_fft_tables *tables;
    quad *references;    /* [reference][class][phase][fold][fragment][quad] */
    float *margin_gains; /* [size]: margin^2 = sum of this * the input's power in each bin */

    /* For one job. */
    quad *input; /* [transform][fold][fragment][quad] */
    segment_level *levels;
    float *weights;       /* [transform][point]: the highest from this point to the next */
    quad *period_weights; /* [transform][phase][output]: for a dwell, scaled */
    quad *limits;         /* [strip][group][phase][LIMIT_QUADS]: their squares, negated */
    uint32_t groups, group_bins;
};

/* In a dwell the screen adds up scores, times this. */
DEVICE float dwell_unit(const bank_plan &plan) {
    return static_cast<float>(plan.length) * static_cast<float>(plan.periods);
}

#endif
