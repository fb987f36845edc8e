/* Whitening: attenuating the peaks of the input's spectrum, ahead of the correlation.
 * docs/statistics.md derives it.
 *
 *   periodogram  the power spectrum of M samples; there is one in each half of a block
 *   block        3M samples that share their gains, which come from the periodograms before it
 *   snapshot     the power spectrum of C whitened samples; there is one every C/2
 *   step         the C/2 lags that share a CFAR threshold (rules/cfar.h)
 *
 *     | p |  | p |  | p |  ...  | p |  | p |           the median of 15 gives the gains of
 *                                          | block |
 *
 * All four are counted from index 0, so they do not depend on how the stream is cut into jobs. */
#ifndef RULES_WHITENING_H
#define RULES_WHITENING_H

#include <string.h>

#include "rules/constants.h"
#include "rules/segments.h"

enum {
    PERIODOGRAMS = 15,
    FIRST_PERIODOGRAMS = 5, /* that a stretch's first blocks wait for */
    MARGIN_STEPS = 4,       /* snapshots reach less than this far beyond a window */
};

#define LEVEL_LAST_BIT 256U /* the quiet level's precision, in a float's last bits */
#define DEEPEST_NOTCH 1e-9F /* the window's side lobes lie just under this attenuation */

/* The ranges that a job processes. Samples are given by index. */
typedef struct {
    number_range readable; /* the input counts as 0 outside this */
    number_range whitened; /* and the whitened samples outside this */
    number_range periodograms, blocks, snapshots;
    uint32_t steps; /* in each run, at the most */
} job_extent;

/* The bin of a coarser spectrum that is nearest to one of `points`. */
HOST_DEVICE uint32_t nearest_bin(uint64_t point, uint64_t points, uint32_t bins) {
    const int shift = log2_of(points) - log2_of(bins);
    return (uint32_t)((point + (1ULL << shift) / 2) >> shift) & (bins - 1);
}

HOST_DEVICE int64_t block_samples(const whitening_plan *plan) {
    return 3 * (int64_t)plan->bins;
}

HOST_DEVICE int64_t step_lags(const whitening_plan *plan) {
    return plan->snapshot / 2;
}

/* The index of a periodogram's first sample. Its place in its half block advances by the golden
 * ratio, so that the periodograms cannot lock to a periodic train of bursts. */
HOST_DEVICE int64_t periodogram_start(const whitening_plan *plan, int64_t number) {
    const uint64_t turn = (uint32_t)((uint32_t)number * 0x9E3779B9U);
    return number * (block_samples(plan) / 2) + (int64_t)(turn * (plan->bins / 2) >> 32);
}

/* The periodograms whose half blocks lie wholly within `samples`. */
HOST_DEVICE number_range periodograms_within(const whitening_plan *plan, number_range samples) {
    const int64_t apart = block_samples(plan) / 2;
    const number_range within = {(samples.first + apart - 1) / apart, samples.end / apart};
    return within;
}

HOST_DEVICE number_range block_periodograms(const whitening_plan *plan, number_range readable,
                                            int64_t block) {
    const number_range there = periodograms_within(plan, readable);
    const number_range used = {
        max_i64(2 * block - PERIODOGRAMS, there.first),
        min_i64(max_i64(2 * block, there.first + FIRST_PERIODOGRAMS), there.end)};
    return used;
}

HOST_DEVICE number_range blocks_under(const whitening_plan *plan, number_range samples) {
    const number_range under = {samples.first / block_samples(plan),
                                (samples.end - 1) / block_samples(plan) + 1};
    return under;
}

/* The part of a block that a job whitens. */
HOST_DEVICE number_range block_part(const whitening_plan *plan, const job_extent *extent,
                                    int64_t block) {
    const number_range whole = {block * block_samples(plan), (block + 1) * block_samples(plan)};
    return range_overlap(whole, extent->whitened);
}

/* The samples that the filter reads for a block's part. */
HOST_DEVICE number_range filter_input(const whitening_plan *plan, number_range part) {
    const number_range wider = {part.first - plan->bins / 2, part.end + plan->bins / 2};
    return wider;
}

/* The blocks that are read to confirm lags `first` to `last` of a lag frame: those under
 * their windows and the windows before, or those under the whole of their dwell. */
HOST_DEVICE number_range blocks_under_lags(const bank_plan *plan, const search_job *job,
                                           job_lag_frame frame, uint32_t first, uint32_t last) {
    const bool is_dwell = plan->periods > 1;
    const int64_t before = (int64_t)plan->whitening.windows * plan->length;
    const int64_t from = is_dwell ? 0 : frame.start + first - before;
    const int64_t to = is_dwell ? job->lags - 1 : frame.start + last;
    const number_range samples = {max_i64(job_period_index(plan, job, frame.run, 0) + from,
                                          (int64_t)(job->begin - job->origin)),
                                  job_period_index(plan, job, frame.run, plan->periods - 1) + to +
                                      plan->length};
    return blocks_under(&plan->whitening, samples);
}

/* The whitened samples that are needed before a job's first lag. */
HOST_DEVICE int64_t whitened_behind(const bank_plan *plan) {
    return (int64_t)plan->whitening.windows * plan->length +
           MARGIN_STEPS * step_lags(&plan->whitening);
}

/* The input that a CFAR job reads before its first lag, and after its last window. */
HOST_DEVICE uint64_t whitening_behind(const bank_plan *plan) {
    return (uint64_t)(whitened_behind(plan) +
                      (PERIODOGRAMS + 2) * block_samples(&plan->whitening) / 2);
}

HOST_DEVICE uint64_t whitening_ahead(const whitening_plan *plan) {
    return plan->bins / 2 + (uint64_t)(MARGIN_STEPS * step_lags(plan)) - 1;
}

/* The most samples that a stretch must have before any can be whitened. */
HOST_DEVICE uint64_t whitening_start(const whitening_plan *plan) {
    return (uint64_t)((FIRST_PERIODOGRAMS + 1) * block_samples(plan) / 2);
}

/* The position of the first sample that a job's result depends on, but for remove_dc. */
HOST_DEVICE uint64_t job_first_read(const bank_plan *plan, const search_job *job) {
    const uint64_t first = job_period_position(plan, job, 0, 0);
    return job->is_cfar ? first - min_u64(first - job->begin, whitening_behind(plan)) : first;
}

HOST_DEVICE job_extent job_extent_of(const bank_plan *plan, const search_job *job) {
    const whitening_plan *own = &plan->whitening;
    const int64_t step = step_lags(own), end = (int64_t)(job->end - job->origin);
    job_extent all;
    all.readable.first = (int64_t)(job->begin - job->origin);
    all.readable.end = (int64_t)(job->horizon - job->origin);
    all.whitened.first =
        max_i64(job_period_index(plan, job, 0, 0) - whitened_behind(plan), all.readable.first);
    all.whitened.end = min_i64(end + MARGIN_STEPS * step - 1, all.readable.end);
    all.blocks = blocks_under(own, all.whitened);
    all.periodograms.first = block_periodograms(own, all.readable, all.blocks.first).first;
    all.periodograms.end = block_periodograms(own, all.readable, all.blocks.end - 1).end;
    all.snapshots.first = all.whitened.first / step - 2;
    all.snapshots.end = end / step + MARGIN_STEPS;
    all.steps = (uint32_t)((job->lags - 1) / step + 2);
    return all;
}

/* Upper bounds for any job within a limit. */
typedef struct {
    size_t samples, periodograms, blocks, snapshots, steps;
} whitening_room;

HOST_DEVICE whitening_room whitening_room_for(const bank_plan *plan, job_limit limit) {
    const size_t step = (size_t)step_lags(&plan->whitening);
    whitening_room room;
    room.samples =
        job_limit_samples(plan, limit) + (size_t)whitened_behind(plan) + MARGIN_STEPS * step;
    room.blocks = room.samples / (size_t)block_samples(&plan->whitening) + 2;
    room.periodograms = 2 * room.blocks + PERIODOGRAMS;
    room.snapshots = room.samples / step + 5;
    room.steps = limit.runs * (limit.lags / step + 2);
    return room;
}

#define BITS_OF_ONE 0x3F800000
#define OCTAVES_IN_BIT 0x1p-23F

/* log2, exact at the powers of two and linear between them. */
HOST_DEVICE float rough_log2(float power) {
    int32_t bits = 0;
    memcpy(&bits, &power, sizeof bits);
    return (float)(bits - BITS_OF_ONE) * OCTAVES_IN_BIT;
}

/* A periodogram's loudness is its mean rough_log2(), weighted by the references' energy. All are
 * scaled to one loudness, as the median of loud and quiet ones would be ragged. */
HOST_DEVICE float loudness_scale(float loudness) {
    return loudness > -120 ? exp2f(-loudness) : 0;
}

#ifdef __CUDA_ARCH__
#define UNROLL _Pragma("unroll")
#elif defined(__CUDACC__)
#define UNROLL
#else
#define UNROLL _Pragma("GCC unroll 16")
#endif

/* The larger of two powers, compared as integers, which a processor can do in parallel with the
 * float minimum. Floats that are not negative rank as their bits do. */
HOST_DEVICE float higher_power(float a, float b) {
    int32_t first = 0, second = 0;
    memcpy(&first, &a, sizeof first);
    memcpy(&second, &b, sizeof second);
    first = first > second ? first : second;
    memcpy(&a, &first, sizeof a);
    return a;
}

/* Sorts up to 16 values by Batcher's odd-even merges, which have no branches. The compiler drops
 * the comparisons whose results are not read. */
HOST_DEVICE void sort_powers(float *values, const int count) {
    UNROLL
    for (int round = 0; round < 4; round++) {
        UNROLL
        for (int stage = round; stage >= 0; stage--) {
            UNROLL
            for (int low = 0; low < count; low++) {
                const int high = low + (1 << stage);
                if (high >= count || (low ^ high) >> round > 1 ||
                    (low >> stage & 1) == (stage == round))
                    continue;
                const float a = values[low], b = values[high];
                values[low] = a < b ? a : b;
                values[high] = higher_power(a, b);
            }
        }
    }
}

/* The median. It overwrites the values. */
HOST_DEVICE float median_of(float values[PERIODOGRAMS]) {
    sort_powers(values, PERIODOGRAMS);
    return values[PERIODOGRAMS / 2];
}

/* With fewer than 15 periodograms, these fill the other places and leave the median where it is. */
HOST_DEVICE float median_filler(int place) {
    return place % 2 ? INFINITY : 0;
}

/* How the median of so many periodograms behaves in noise. */
typedef struct {
    float to_power; /* scales the median to the noise's power in a bin */
    float onset;    /* a bin is attenuated from this many times the quiet level on */
} median_law;

/* For `count` periodograms with those scales, which it overwrites. */
HOST_DEVICE median_law median_law_of(int count, float scales[PERIODOGRAMS]) {
    UNROLL
    for (int i = 0; i < PERIODOGRAMS; i++)
        scales[i] = i >= count ? median_filler(i - count) : scales[i] > 0 ? 1 / scales[i] : 0;
    float mean = count > 0 ? 0 : 1;
    for (int i = 0; 2 * i < count; i++)
        mean += 1 / (float)(count - i);
    const median_law law = {median_of(scales) / mean,
                            expf(DEVIATIONS / logf(2) / sqrtf((float)count + 1))};
    return law;
}

/* From the patches' lower quartile, by the references' energy, and their highest. */
HOST_DEVICE float quiet_level(float quartile, float highest) {
    return fmaxf(quartile, DEEPEST_NOTCH * highest);
}

/* A bin that stands out is attenuated by the inverse of its power, as in the optimal filter for a
 * known spectrum, but to no less than 1/64 of the quiet level: it may be the wanted signal. The
 * gain is continuous at the onset, so rounding cannot change the events. */
HOST_DEVICE float gain_of(float median, float quiet, float onset) {
    const float inverse = quiet / median, least = sqrtf(inverse) / 8;
    const float wanted = inverse > least ? inverse : least, falling = 4 - 3 / (inverse * onset);
    const float gain = wanted > falling ? wanted : falling;
    return quiet > 0 && gain < 1 ? gain : 1;
}

/* The four-term Blackman-Harris window, as the weights of its cosines. */
HOST_DEVICE float taper_term(int number) {
    return number == 0 ? 0.35875F : number == 1 ? 0.48829F : number == 2 ? 0.14128F : 0.01168F;
}

/* Smoothing the gains by these terms tapers their filter to M taps by that window. */
HOST_DEVICE float smoothed_gain(const float *gains, uint32_t bins, uint32_t bin) {
    float sum = taper_term(0) * gains[bin];
    for (uint32_t apart = 1; apart < 4; apart++)
        sum += taper_term((int)apart) / 2 *
               (gains[(bin + apart) & (bins - 1)] + gains[(bin - apart) & (bins - 1)]);
    return sum;
}

#endif
