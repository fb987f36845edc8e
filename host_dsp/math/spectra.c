#include "host_dsp/math/spectra.h"

#include <string.h>

enum { LANES = 8 }; /* a patch and a snapshot are each a whole number of these */

#define PAST_ROUNDING 1.001F

/* Selection by the mask that a vector comparison gives. */
#define WHERE(mask, values) ((float8)((mask) & (places8)(values)))
#define HIGHER(a, b) ((float8)((((a) > (b)) & (places8)(a)) | (~((a) > (b)) & (places8)(b))))

VECTORISED float spectra_dot(const float *a, const float *b, size_t count) {
    float sum = 0;
#pragma omp simd reduction(+ : sum)
    for (size_t k = 0; k < count; k++)
        sum += a[k] * b[k];
    return sum;
}

VECTORISED float spectra_loudness(const whitening_plan *plan, const float *powers) {
    float8 sums = {0};
    for (const float *share = plan->shares; share < plan->shares + plan->bins / plan->patch;
         share++) {
        float8 logs = {0};
        for (size_t k = 0; k < plan->patch; k += LANES, powers += LANES)
            logs += __builtin_convertvector((places8)READ8(powers) - BITS_OF_ONE, float8);
        sums += *share * logs;
    }
    return sum_of_lanes(&sums) * OCTAVES_IN_BIT / (float)plan->patch;
}

/* The median of 15 powers, given two of them and the middle three of the other 13. */
ALWAYS_INLINE float middle_with(const float middle[3], float two[2]) {
    sort_powers(two, 2);
    const float low = middle[1] < two[1] ? middle[1] : two[1];
    const float high = middle[2] < two[0] ? middle[2] : two[0];
    return higher_power(middle[0], higher_power(low, high));
}

VECTORISED void spectra_medians(const periodogram_run *run, size_t bins, float *restrict own,
                                float *restrict next) {
    const periodogram_run all = *run;
    for (size_t k = 0; k < bins; k++) {
        float values[PERIODOGRAMS + 2];
#pragma GCC unroll 17
        for (int i = 0; i < PERIODOGRAMS + 2; i++)
            values[i] = all.powers[i][k] * all.scales[i];
        sort_powers(values + 2, PERIODOGRAMS - 2);
        own[k] = middle_with(values + PERIODOGRAMS / 2, values);
        next[k] = middle_with(values + PERIODOGRAMS / 2, values + PERIODOGRAMS);
    }
}

/* Whether the quiet level is at least `level`. */
ALWAYS_INLINE bool is_quiet(const float *levels, const float *shares, size_t count, float level) {
    float8 under[2] = {0};
    for (size_t i = 0; i < count; i += 2ULL * LANES)
        for (size_t half = 0; half < 2; half++)
            under[half] += WHERE(~(READ8(levels + i + half * LANES) >= level),
                                 READ8(shares + i + half * LANES));
    under[0] += under[1];
    return sum_of_lanes(under) < QUIET_SHARE;
}

/* Positive floats sort as their bit patterns do, so this is a binary search on the bits. */
ALWAYS_INLINE float lower_quartile(const float *levels, const float *shares, size_t count) {
    uint32_t bits = 0;
    float level = 0;
    for (uint32_t bit = 1U << 30; bit >= LEVEL_LAST_BIT; bit /= 2) {
        const uint32_t tried = bits | bit;
        memcpy(&level, &tried, sizeof level);
        bits = is_quiet(levels, shares, count, level) ? tried : bits;
    }
    memcpy(&level, &bits, sizeof level);
    return level;
}

ALWAYS_INLINE float highest_of(const float *powers, size_t count) {
    float8 highest = READ8(powers);
    for (size_t k = LANES; k < count; k += LANES)
        highest = HIGHER(READ8(powers + k), highest);
    highest = HIGHER(highest, SHUFFLE(places8, highest, highest, 4, 5, 6, 7, 0, 1, 2, 3));
    highest = HIGHER(highest, SHUFFLE(places8, highest, highest, 2, 3, 0, 1, 6, 7, 4, 5));
    return highest[0] > highest[1] ? highest[0] : highest[1];
}

/* A gain costs a square root and two divisions, so only patches that may pass the onset get one. */
ALWAYS_INLINE void attenuate_patches(const whitening_plan *plan, const float *levels,
                                     const float *restrict medians, float quiet, float onset,
                                     float *restrict gains) {
    const size_t patch = plan->patch, count = plan->bins / patch;
    for (size_t k = 0; k < plan->bins; k++)
        gains[k] = 1;
    for (size_t first = 0, end; first < count; first = end + 1) {
        for (end = first; end < count && PAST_ROUNDING * levels[end] >= quiet * onset;)
            end++;
        for (size_t k = first * patch; k < end * patch; k++)
            gains[k] = gain_of(medians[k], quiet, onset);
    }
}

VECTORISED bool spectra_gains(const whitening_plan *plan, median_law law, float *restrict medians,
                              float *restrict spare, float *restrict gains) {
    const size_t bins = plan->bins, patch = plan->patch;
    for (size_t i = 0; i < bins / patch; i++)
        spare[i] = highest_of(medians + i * patch, patch);
    const float highest = highest_of(spare, bins / patch);
    if (is_quiet(spare, plan->shares, bins / patch, PAST_ROUNDING * highest / law.onset)) {
        for (size_t k = 0; k < bins; k++)
            medians[k] *= law.to_power;
        return false;
    }
    const float quiet = quiet_level(lower_quartile(spare, plan->shares, bins / patch), highest);
    attenuate_patches(plan, spare, medians, quiet, law.onset, gains);
    for (size_t k = 0; k < bins; k++)
        medians[k] *= gains[k] * gains[k] * law.to_power;
    return gain_of(highest, quiet, law.onset) < 1;
}

/* Passing 0 for `bins` tells the compiler that nothing wraps round away from the ends. */
VECTORISED void spectra_smooth(const float *restrict gains, uint32_t bins,
                               float *restrict smoothed) {
    enum { REACH = 3 };
    for (size_t k = REACH; k < bins - REACH; k++)
        smoothed[k] = smoothed_gain(gains + k - REACH, 0, REACH);
    for (uint32_t k = 0; k < REACH; k++) {
        smoothed[k] = smoothed_gain(gains, bins, k);
        smoothed[bins - 1 - k] = smoothed_gain(gains, bins, bins - 1 - k);
    }
}

ALWAYS_INLINE void halve(const float *restrict values, size_t count, float *restrict means) {
    for (size_t k = 0; k < count; k++)
        means[k] = (values[2 * k] + values[2 * k + 1]) / 2;
}

/* Halves down to 2 * bins points; each bin is then the mean of the two about its centre. */
VECTORISED void spectra_fold(const float *points, size_t count, uint32_t bins, float *spare,
                             float *out) {
    if (count == bins) {
        memcpy(out, points, bins * sizeof *out);
        return;
    }
    for (; count > 2ULL * bins; count /= 2, points = spare, spare += count)
        halve(points, count / 2, spare);
    out[0] = (points[count - 1] + points[0]) / 2;
    halve(points + 1, bins - 1, out + 1);
}

/* Each half of a snapshot is read once, for both of the snapshots that it is in. */
VECTORISED void spectra_totals(const cf32 *samples, const float *window, size_t size, size_t count,
                               float *restrict squares, float *restrict totals) {
    for (size_t k = 0; k < size; k++)
        squares[2 * k] = squares[2 * k + 1] = window[k] * window[k] * (float)size;
    const float *values = (const float *)samples;
    float8 begun = {0};
    for (size_t i = 0; i <= count; i++, values += size) {
        float8 rising = {0}, falling = begun;
        for (size_t k = 0; k < size; k += LANES) {
            const float8 powers = READ8(values + k) * READ8(values + k);
            rising += powers * READ8(squares + k);
            falling += powers * READ8(squares + size + k);
        }
        if (i > 0)
            totals[i - 1] = sum_of_lanes(&falling);
        begun = rising;
    }
}
