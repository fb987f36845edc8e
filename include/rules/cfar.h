/* The CFAR threshold: the score that a lag of the whitened samples must reach, given the noise
 * about it. This is the whole rule, which every back end runs. docs/statistics.md derives it. */
#ifndef RULES_CFAR_H
#define RULES_CFAR_H

#include "rules/noise_ratio.h"

#define OWN_SHARE 0.125F /* of pfa, for the test that takes nothing from the windows before */

/* Standard deviations by which a window's in-band noise ratio may exceed that of those before it:
 * before its own sets the threshold, and before they no longer count. */
#define TRUST 0.5F
#define DOUBT 3.0F
#define FEW_DEGREES                                                                                \
    40.0F /* of freedom, with which its own is too uncertain to set the threshold                  \
           */

/* A lag that explains this share of its window's power in the band gets a second look from the
 * core, if the noise before it would not do as much. */
#define NEAR_COPY 0.35F
#define MUCH_LOUDER 4.0F

/* Shares of the threshold: in white noise of the window's power, and in the block's steady noise.
 */
#define FLOOR 0.7F
#define STEADY_FLOOR 0.85F

/* These three stand for fmaxf(), fminf() and expm1f(), whose calls would keep a loop from being
 * vectorised. Where either value is not a number, the first two give the second. */
HOST_DEVICE float larger(float a, float b) {
    return a > b ? a : b;
}

HOST_DEVICE float smaller(float a, float b) {
    return a < b ? a : b;
}

/* A series for x / 256, which is then doubled eight times. It goes no further than 40. */
HOST_DEVICE float exp_less_one(float x) {
    const float y = larger(smaller(x, 40), -40) / 256;
    float sum = y * (1 + y * (1 / 2.0F + y * (1 / 6.0F + y * (1 / 24.0F + y * (1 / 120.0F)))));
    UNROLL
    for (int i = 0; i < 8; i++)
        sum *= sum + 2;
    return sum;
}

/* -ln(1 - x) for the x that a beta variable passes as often as a gamma one passes `statistic`. */
HOST_DEVICE float beta_depth(float statistic, float periods, float freedom) {
    return statistic / (freedom + (periods - 1) / 2);
}

HOST_DEVICE float statistic_for(const search_job *job, const reference_band *band, float share) {
    return job->statistic + job->slope * (band->log_extra_cells - logf(share));
}

/* The threshold in white noise that is known to be so. */
HOST_DEVICE float white_noise_threshold(const bank_plan *plan, const search_job *job,
                                        const reference_band *band) {
    const float periods = (float)plan->periods;
    return -exp_less_one(
        -beta_depth(statistic_for(job, band, 1), periods, periods * ((float)plan->length - 1)));
}

/* No threshold is under this share of the white one, so the CPU need not look at the snapshots of a
 * lag that scores less. `power` is the window's, for each sample. */
HOST_DEVICE float floor_share(float steady, float power) {
    return STEADY_FLOOR * steady < FLOOR * power ? STEADY_FLOOR * steady / power : FLOOR;
}

/* A sample's mean power, for each unit of the total of so many snapshots. A Hann window keeps 3/8
 * of it. */
HOST_DEVICE float sample_power(const whitening_plan *plan, size_t snapshots) {
    const float size = (float)plan->snapshot;
    return 1 / ((float)snapshots * size * size * 0.375F);
}

/* What one reference's neighbouring steps have in common. The flags are floats, so that a
 * vectorised loop has no branches. */
typedef struct {
    float periods, length;
    float noise_ratio, sharpening, has_tones; /* the reference's */
    float statistic_alone, statistic_pooled, white;
    float windows; /* that there are before a step's own */
    float too_few; /* infinite with under one of those, and otherwise 0 */
    float has_inner, has_floor;
    float outer_power, before_power; /* sample_power() of those snapshots */
} cfar_terms;

HOST_DEVICE cfar_terms cfar_terms_of(const bank_plan *plan, const search_job *job,
                                     const reference_band *band, step_snapshots around) {
    const float windows = (float)range_count(around.before) / (float)window_steps(plan);
    const cfar_terms terms = {(float)plan->periods,
                              (float)plan->length,
                              band->noise_ratio,
                              band->sharpening,
                              band->has_tones ? 1.0F : 0,
                              statistic_for(job, band, band->windows > 0 ? OWN_SHARE : 1),
                              statistic_for(job, band, 1 - OWN_SHARE),
                              white_noise_threshold(plan, job, band),
                              windows,
                              windows >= 1 ? 0 : INFINITY,
                              range_count(around.inner) > 0 ? 1.0F : 0,
                              plan->periods > 1 ? 0 : 1.0F,
                              sample_power(&plan->whitening, range_count(around.outer)),
                              sample_power(&plan->whitening, range_count(around.before))};
    return terms;
}

/* What the snapshots say of a step. */
typedef struct {
    float own;    /* the noise ratio of its windows, with any signal in them */
    float before; /* and of those before */
    float outer_total, before_total;
} step_noise;

typedef struct {
    float least; /* for a candidate */
    float firm;  /* for a peak that needs no second look */
} step_threshold;

/* Snapshots blur a narrow spectrum, and so read a high noise ratio low. */
HOST_DEVICE float sharpened(cfar_terms terms, float noise_ratio) {
    return noise_ratio + terms.sharpening * larger(noise_ratio - 1, 0);
}

/* The threshold at a noise ratio that is known but for a relative variance. */
HOST_DEVICE float threshold_for_noise_ratio(cfar_terms terms, float noise_ratio, float variance) {
    const float mean_odds = noise_ratio / larger(terms.length - noise_ratio, 1);
    const float freedom = 1 / (mean_odds / terms.periods + variance);
    const float odds = mean_odds * freedom / terms.periods *
                       exp_less_one(beta_depth(terms.statistic_pooled, terms.periods, freedom));
    return odds / (1 + odds);
}

/* The reference, whose noise ratio is `signal` once it is whitened, must explain a share of the
 * window's power in the band. The first threshold holds if the residual is coloured enough to be
 * sharpened, and the second if it is not. */
HOST_DEVICE float threshold_alone(cfar_terms terms, float own, float signal) {
    const float sharp = sharpened(terms, signal);
    const float freedom = terms.periods * larger(terms.length / sharp - 1, 1);
    const float share = -exp_less_one(-beta_depth(terms.statistic_alone, terms.periods, freedom));
    return share * larger(sharpened(terms, own) / sharp, own / (sharp - share * (sharp - signal)));
}

/* The windows before count too, if what the signal leaves of this one is no more coloured. `usual`
 * is the threshold in their noise alone. */
HOST_DEVICE float threshold_pooled(cfar_terms terms, step_noise noise, float signal, float variance,
                                   float usual) {
    const float deviation = sqrtf(signal / (terms.periods * terms.length));
    const float most = noise.before * (1 + DOUBT * deviation), rest = larger(1 - usual, 1e-6F);
    const float left = (noise.own - usual * signal) / rest;
    const float counted = smaller(larger(left, noise.before / (1 + DOUBT * deviation)), most);
    const float mean =
        (terms.windows * noise.before + terms.periods * counted) / (terms.windows + terms.periods);
    const float pooled = threshold_for_noise_ratio(terms, sharpened(terms, mean), variance);

    /* The scores at which the residual, (own - s * signal) / (1 - s), is low enough. */
    const float least_to_account = signal > most ? (noise.own - most) / (signal - most) : 0;
    const float odds_each = usual / rest / (noise.before * (1 + TRUST * deviation));
    const bool is_certain = terms.periods * terms.length >= FEW_DEGREES * signal;
    const float over_left = is_certain ? odds_each * noise.own / (1 + odds_each * signal) : 0;
    return larger(pooled, larger(over_left, least_to_account));
}

/* With no snapshot inside it, too little is known of a window to go under the white threshold. A
 * burst outside the band comes in by the reference's two ends, which no snapshot shows, so the
 * window's own power there does not bound it. */
HOST_DEVICE float lowest_share(cfar_terms terms, float steady, float power, float noise_ratio) {
    const float by_burst = power > MUCH_LOUDER * steady ? smaller(noise_ratio, FLOOR) : 0;
    const float share = terms.has_floor * larger(floor_share(steady, power), by_burst);
    return larger(share, 1 - terms.has_inner);
}

/* In a window that is far louder than those before it, what lies there may be its own ringing. */
HOST_DEVICE step_threshold cfar_threshold_in(cfar_terms terms, block_band in_block,
                                             step_noise noise) {
    const float signal = smaller(terms.noise_ratio * in_block.narrowing, terms.length / 2);
    const float variance =
        larger(sharpened(terms, signal) - 1, 0) / (terms.length * (terms.windows + terms.periods));
    const float usual = threshold_for_noise_ratio(terms, sharpened(terms, noise.before), variance);
    const float together = threshold_pooled(terms, noise, signal, variance, usual);
    const float firm = smaller(together + terms.too_few, threshold_alone(terms, noise.own, signal));

    const float power = noise.outer_total * terms.outer_power;
    const bool is_new = power > MUCH_LOUDER * noise.before_total * terms.before_power;
    const float cleared = larger(is_new ? 0 : usual * (1 - terms.has_tones), terms.white);
    const float near = larger(NEAR_COPY * noise.own / signal, cleared) * (is_new ? FLOOR : 1);

    const float floor = terms.white * lowest_share(terms, in_block.steady, power, noise.own);
    const step_threshold threshold = {larger(smaller(firm, near), floor), larger(firm, floor)};
    return threshold;
}

HOST_DEVICE step_threshold cfar_threshold_of(const bank_plan *plan, const search_job *job,
                                             const job_extent *extent, const reference_band *band,
                                             block_band in_block, snapshot_powers powers,
                                             uint32_t run, uint32_t step) {
    const int64_t index = step_index(plan, job, run, step);
    const step_snapshots around = step_snapshots_at(plan, extent, index, band->windows);
    const step_noise noise = {
        plan->periods > 1 ? dwell_noise_ratio(plan, job, extent, powers, run, index)
                          : window_noise_ratio(powers, around),
        noise_ratio_over(powers, around.before), sum_over(powers.total, around.outer),
        sum_over(powers.total, around.before)};
    return cfar_threshold_in(cfar_terms_of(plan, job, band, around), in_block, noise);
}

#endif
