/* The channeliser, which works by fast convolution. One transform of a block serves all channels.
 * Each takes the POINTS bins about its centre through a low-pass filter, and transforms them back.
 *
 *     input   | SKIRT * D |    HOP * D    | SKIRT * D |    block b, from (b HOP - SKIRT) D
 *     output              |      HOP      |                from b HOP
 *
 * Output m is the input at index m D, mixed down by exp(-j 2 pi centre m D), with no delay. Blocks
 * are counted from index 0, so the output does not depend on how the input arrives.
 *
 * Impulses are blanked first, as the filter would spread them. Each M samples of a block have their
 * own background, and the blanker sees the input M / 4 to either side of them.
 *
 * A score is over its window's energy, and a passband alone has too few degrees of freedom to tell
 * the noise's level. That would cost over 1 dB, so sub-bands keep the noise about it. */
#ifndef RULES_CHANNELISER_H
#define RULES_CHANNELISER_H

#include "backend/channels.h"

/* A channel's noise is measured on a few combs of its bins. */
enum { NOISE_COMBS = 4, NOISE_TEETH = 16, NOISE_RANK = NOISE_TEETH / 4 - 1 };

HOST_DEVICE uint32_t channeliser_size(const channeliser_plan *plan) {
    return (uint32_t)CHANNELISER_POINTS << plan->octaves;
}

HOST_DEVICE int64_t channeliser_margin(const channeliser_plan *plan) {
    return plan->blanking.bins / 4;
}

/* The input that is read beyond a block's hop, to each side. */
HOST_DEVICE int64_t channeliser_reach(const channeliser_plan *plan) {
    return ((int64_t)CHANNELISER_SKIRT << plan->octaves) + channeliser_margin(plan);
}

/* The blocks that hold some of the channels' indices, which may be negative. */
HOST_DEVICE number_range channeliser_blocks(number_range indices) {
    const int64_t hop = CHANNELISER_HOP, last = indices.end - 1;
    const number_range blocks = {indices.first / hop - (indices.first % hop < 0),
                                 last / hop - (last % hop < 0) + 1};
    return blocks;
}

/* The index of the first sample of a block's transform. */
HOST_DEVICE int64_t channeliser_start(const channeliser_plan *plan, int64_t block) {
    return (block * CHANNELISER_HOP - CHANNELISER_SKIRT) * ((int64_t)1 << plan->octaves);
}

/* The input that some blocks read. */
HOST_DEVICE number_range channeliser_input(const channeliser_plan *plan, number_range blocks) {
    const number_range read = {channeliser_start(plan, blocks.first) - channeliser_margin(plan),
                               channeliser_start(plan, blocks.end - 1) + channeliser_size(plan) +
                                   channeliser_margin(plan)};
    return read;
}

/* A job's new indices, and those before them that its lags read. */
HOST_DEVICE number_range channeliser_output(const channeliser_plan *plan,
                                            const channeliser_job *job) {
    const number_range all = {job->made.first - channeliser_kept(plan), job->made.end};
    return all;
}

/* The input that a job reads. */
HOST_DEVICE number_range channeliser_read(const channeliser_plan *plan,
                                          const channeliser_job *job) {
    return range_overlap(channeliser_input(plan, channeliser_blocks(channeliser_output(plan, job))),
                         job->readable);
}

HOST_DEVICE uint32_t noise_bin(uint32_t comb, uint32_t tooth) {
    return (tooth * NOISE_COMBS + comb) * (CHANNELISER_POINTS / NOISE_COMBS / NOISE_TEETH);
}

/* The power up to which a bin is taken for noise, from the sum of the combs' lower quartiles. The
 * lower quartile of noise is 0.29 of its mean, so one of its bins in a thousand is over this. */
HOST_DEVICE float noise_limit(float quartiles) {
    return 24 * quartiles / NOISE_COMBS;
}

/* A bin under the limit passes. One over it falls as it rises, down to the filter's response. */
HOST_DEVICE float channeliser_gain(float power, float limit, float response) {
    const float noise = power > limit ? limit / power : 1;
    return noise > response ? noise : response;
}

/* frequency * index, modulo 1, exactly at any index. */
HOST_DEVICE double turns_at(double frequency, int64_t index) {
    return (double)((uint64_t)llround(remainder(frequency, 1.0) * 0x1p62) * 4 * (uint64_t)index) *
           0x1p-64;
}

#endif
