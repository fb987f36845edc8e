/* The bar: the score that a lag of the weighed samples must reach, given the noise about it. This
 * is the whole rule, which every back end runs. docs/statistics.md derives it. */
#ifndef SEAM_BAR_H
#define SEAM_BAR_H

#include "seam/colour.h"

#define OWN_SHARE 0.125F /* of pfa, for the test that takes nothing from the windows before */

/* Standard deviations by which a window's colour may exceed that of those before it: before its own
 * sets the bar, and before they no longer count. */
#define TRUST 0.5F
#define DOUBT 3.0F
#define FEW_DEGREES 40.0F /* of freedom, with which its own is too uncertain to set the bar */

/* A lag that explains this share of its window's power in the band gets a second look from the
 * core, if the noise before it would not do as much. */
#define NEAR_COPY 0.35F
#define MUCH_LOUDER 4.0F

/* Shares of the bar: in white noise of the window's power, and in the block's steady noise. */
#define FLOOR 0.7F
#define STEADY_FLOOR 0.85F

/* -ln(1 - x) for the x that a beta variable passes as often as a gamma one passes `height`. */
SEAM_INLINE float beta_depth(float height, float looks, float freedom) {
    return height / (freedom + (looks - 1) / 2);
}

SEAM_INLINE float height_for(const search_job *job, const reference_band *band, float share) {
    return job->height + job->slope * (band->rarity - logf(share));
}

/* The bar in white noise that is known to be so. */
SEAM_INLINE float white_bar(const bank_plan *plan, const search_job *job,
                            const reference_band *band) {
    const float looks = (float)plan->looks;
    return -expm1f(-beta_depth(height_for(job, band, 1), looks, looks * ((float)plan->length - 1)));
}

/* No bar is under this share of the white one, so the CPU need not look at the snapshots of a lag
 * that scores less. `power` is the window's, for each sample. */
SEAM_INLINE float floor_share(float steady, float power) {
    return STEADY_FLOOR * steady < FLOOR * power ? STEADY_FLOOR * steady / power : FLOOR;
}

/* The bar in noise whose colour is known, but for a relative variance. */
SEAM_INLINE float bar_for_colour(const bank_plan *plan, float height, float colour,
                                 float variance) {
    const float looks = (float)plan->looks, length = (float)plan->length;
    const float mean_odds = colour / fmaxf(length - colour, 1);
    const float freedom = 1 / (mean_odds / looks + variance);
    const float odds =
        mean_odds * freedom / looks * expm1f(fminf(beta_depth(height, looks, freedom), 40));
    return odds / (1 + odds);
}

typedef struct {
    float least; /* for a hit */
    float firm;  /* for a peak that needs no second look */
} step_bar;

/* What is known of a step's noise. */
typedef struct {
    float own;     /* the colour of its windows, with any signal in them */
    float before;  /* and of those before */
    float windows; /* how many there are of those */
    float signal;  /* the colour of the weighed reference itself */
    bool is_new; /* it is so much louder than before that what lies there may be its own ringing */
} step_colours;

/* The reference must explain a share of the window's power in the band. The first bar holds if what
 * it leaves is coloured enough to be sharpened, and the second if it is not. */
SEAM_INLINE float bar_alone(const bank_plan *plan, const search_job *job,
                            const reference_band *band, step_colours colour) {
    const float looks = (float)plan->looks, signal = sharpened(band, colour.signal);
    const float height = height_for(job, band, band->windows > 0 ? OWN_SHARE : 1);
    const float freedom = looks * fmaxf((float)plan->length / signal - 1, 1);
    const float share = -expm1f(-beta_depth(height, looks, freedom));
    return share * fmaxf(sharpened(band, colour.own) / signal,
                         colour.own / (signal - share * (signal - colour.signal)));
}

/* The windows before count too, if what the signal leaves of this one is no more coloured. */
SEAM_INLINE step_bar bar_from(const bank_plan *plan, const search_job *job,
                              const reference_band *band, step_colours colour) {
    const float looks = (float)plan->looks, length = (float)plan->length;
    const float height = height_for(job, band, 1 - OWN_SHARE), all = colour.windows + looks;
    const float variance = fmaxf(sharpened(band, colour.signal) - 1, 0) / (length * all);
    const float before = bar_for_colour(plan, height, sharpened(band, colour.before), variance);

    const float deviation = sqrtf(colour.signal / (looks * length));
    const float most = colour.before * (1 + DOUBT * deviation);
    const float left = (colour.own - before * colour.signal) / fmaxf(1 - before, 1e-6F);
    const float counted = fminf(fmaxf(left, colour.before / (1 + DOUBT * deviation)), most);
    const float mean = (colour.windows * colour.before + looks * counted) / all;
    const float pooled = bar_for_colour(plan, height, sharpened(band, mean), variance);

    /* The scores at which what is left, (own - s * signal) / (1 - s), is low enough. */
    const float explaining =
        colour.signal > most ? (colour.own - most) / (colour.signal - most) : 0;
    const float odds_each =
        before / fmaxf(1 - before, 1e-6F) / (colour.before * (1 + TRUST * deviation));
    const bool is_certain = looks * length >= FEW_DEGREES * colour.signal;
    const float over_left =
        !is_certain ? 0 : odds_each * colour.own / (1 + odds_each * colour.signal);
    const float together = fmaxf(pooled, fmaxf(explaining, over_left));

    const float alone = bar_alone(plan, job, band, colour);
    step_bar bar;
    bar.firm = colour.windows >= 1 ? fminf(alone, together) : alone;
    const float usual =
        fmaxf(white_bar(plan, job, band), band->has_lines || colour.is_new ? 0 : before);
    const float near = fmaxf(usual, NEAR_COPY * colour.own / colour.signal);
    bar.least = fminf(bar.firm, colour.is_new ? FLOOR * near : near);
    return bar;
}

/* A sample's mean power, from the total of so many snapshots. A Hann window keeps 3/8 of it. */
SEAM_INLINE float sample_power(const weighing_plan *plan, float total, size_t snapshots) {
    const float size = (float)plan->snapshot;
    return total / ((float)snapshots * size * size * 0.375F);
}

/* With no snapshot inside it, too little is known of a window to go under the white bar. A burst
 * outside the band comes in by the reference's two ends, which no snapshot shows, so the window's
 * own power there does not bound it. */
SEAM_INLINE float lowest_share(const bank_plan *plan, step_snapshots around, float steady,
                               float power, float colour) {
    if (range_count(around.inner) == 0)
        return 1;
    if (plan->looks > 1)
        return 0;
    return fmaxf(floor_share(steady, power),
                 power > MUCH_LOUDER * steady ? fminf(colour, FLOOR) : 0);
}

SEAM_INLINE step_bar bar_of(const bank_plan *plan, const search_job *job, const job_extent *extent,
                            const reference_band *band, block_band in_block, snapshot_powers powers,
                            uint32_t run, uint32_t step) {
    const int64_t index = step_index(plan, job, run, step);
    const step_snapshots first = step_snapshots_at(plan, extent, index, band->windows);
    const float own = plan->looks > 1 ? dwell_colour(plan, job, extent, powers, run, index)
                                      : window_colour(powers, first);
    const weighing_plan *sizes = &plan->weighing;
    const size_t earlier = range_count(first.before);
    const float power =
        sample_power(sizes, sum_over(powers.total, first.outer), range_count(first.outer));
    const step_colours colour = {
        own, colour_over(powers, first.before),
        (float)earlier / (float)(plan->length >> (log2_of(sizes->snapshot) - 1)),
        fminf(band->colour * in_block.narrowing, (float)plan->length / 2),
        power > MUCH_LOUDER * sample_power(sizes, sum_over(powers.total, first.before), earlier)};

    const float floor =
        white_bar(plan, job, band) * lowest_share(plan, first, in_block.steady, power, own);
    const step_bar bar = bar_from(plan, job, band, colour);
    const step_bar floored = {fmaxf(bar.least, floor), fmaxf(bar.firm, floor)};
    return floored;
}

#endif
