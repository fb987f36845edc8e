/* The impulse blanker, which zeroes clicks and pulses ahead of the whitening filter and of its
 * periodograms. A sample is an impulse if its power is T times both of these levels:
 *
 *   background  the mean power of the 10th quietest of 15 probes spread over a periodogram; for a
 *               block, the median of its periodograms' backgrounds
 *   sustained   the highest mean power that `span` consecutive cells all reach, at the
 *               sample's cell or next to it. It follows a burst up to its first and last samples.
 *               For on-off keying, any `keyed` cells within BLANKER_SPAN of it also count.
 *
 *     . . . # # . . . . . . # # # # # # # # # # # # . . . . . # # . # . . # # # . # . .     cells
 *         impulse                    burst                           keyed burst
 *
 * Cells are counted from index 0. plugin/bank/blanking.c chooses their size, `span` and T, so that
 * the bank's own references are never blanked.
 *
 * The blanker looks at most 17 M / 128 samples ahead, and needs no input of its own: it sees one
 * periodogram, or one block and M / 2 samples on each side, and counts the rest as 0. What it may
 * misjudge at those ends lies under the last 3% of the window's or the filter's taper. */
#ifndef RULES_BLANKING_H
#define RULES_BLANKING_H

#include "rules/constants.h"
#include "rules/whitening.h"

enum {
    PROBES = PERIODOGRAMS, /* so that one routine ranks both */
    PROBE_SAMPLES = 8,
    CELLS_AT_ONCE = 1025, /* which cover 4M samples, if a cell has M / 256 */
    BLANKER_MEANS = CELLS_AT_ONCE + 2 * BLANKER_SPAN, /* of those, and of the cells around */
};

/* The samples from one probe to the next. The first starts that far into its periodogram. */
HOST_DEVICE uint32_t probe_spacing(const whitening_plan *plan) {
    return plan->bins / (PROBES + 1);
}

/* No sample up to this power is blanked. Nothing stands out of a background of zeros, which may be
 * noise under the converter's last bit. */
HOST_DEVICE float blanker_onset(const whitening_plan *plan, float background) {
    return plan->blanker.cell > 0 && background > 0 ? plan->blanker.ratio * background : INFINITY;
}

HOST_DEVICE float lower_power(float a, float b) {
    return a < b ? a : b;
}

/* `means` points at a cell's mean power, among its neighbours'. The best span that holds the cell
 * is found by growing it towards the louder side. */
HOST_DEVICE float sustained_power(const float *means, int span) {
    float before = means[-span], after = means[span], around = *means;
    for (int i = 1, left = -1; i < span; i++) {
        const float low = means[left], high = means[left + i + 1];
        before = lower_power(before, means[-i]);
        after = lower_power(after, means[i]);
        around = lower_power(around, low > high ? low : high);
        left -= low > high;
    }
    return higher_power(around, higher_power(before, after));
}

/* The count-th highest of the means about a cell. */
HOST_DEVICE float keyed_power(const float *means, int count) {
    float best = 0;
    for (int i = -BLANKER_SPAN; i <= BLANKER_SPAN; i++) {
        if (means[i] <= best)
            continue;
        int as_high = means[BLANKER_SPAN] >= means[i]; /* the rest are whole vectors */
        for (int other = -BLANKER_SPAN; other < BLANKER_SPAN; other++)
            as_high += means[other] >= means[i];
        best = as_high >= count ? means[i] : best;
    }
    return best;
}

/* The power from which a cell's samples are blanked. Inside a signal that is itself over the onset,
 * it rises to T^2 times the sustained power: a strong neighbour's envelope has nulls, and cutting
 * the lobes between them would splatter it over the wanted band. */
HOST_DEVICE float blanker_limit(const whitening_plan *plan, float onset, const float *means) {
    const float ratio = plan->blanker.ratio;
    float sustained = sustained_power(means, (int)plan->blanker.span);
    if (plan->blanker.keyed > 0)
        sustained = higher_power(sustained, keyed_power(means, (int)plan->blanker.keyed));
    return fmaxf(onset, ratio * fmaxf(sustained, ratio * (sustained - onset)));
}

/* For a power over the limit. It reaches 0 at twice that, with no jump, so rounding cannot change
 * the events. */
HOST_DEVICE float blanker_gain(float power, float limit) {
    return power < 2 * limit ? 2 - power / limit : 0;
}

#endif
