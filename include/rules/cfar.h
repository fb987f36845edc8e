/* The CFAR threshold, which answers the first of two questions about a lag of the whitened samples:
 * is it more than the background? Every back end runs this. peaks/decide/decide.c asks the
 * second, whether it is something else. docs/statistics.md derives both.
 *
 * With a test statistic h, a reference of L samples and noise whose in-band noise ratio is e, the
 * score must reach about h e / L. There are two estimates of e, and either will do:
 *
 *     before   from the earlier windows, in which the burst has no part
 *     alone    from the lag's own window, less the share that the burst explains */
#ifndef RULES_CFAR_H
#define RULES_CFAR_H

#include "rules/noise_ratio.h"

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

HOST_DEVICE float statistic_for(const search_job *job, const reference_band *band) {
    return job->statistic + job->slope * band->log_extra_cells;
}

/* The threshold in white noise that is known to be so. */
HOST_DEVICE float white_noise_threshold(const bank_plan *plan, const search_job *job,
                                        const reference_band *band) {
    const float periods = (float)plan->periods;
    return -exp_less_one(
        -beta_depth(statistic_for(job, band), periods, periods * ((float)plan->length - 1)));
}

/* The floor, as a share of the white threshold. A strong signal outside the band raises the
 * window's `power` for each sample and not the noise in the band, so the floor falls with it. */
HOST_DEVICE float floor_share(float steady, float power) {
    return smaller(steady / power, LEAST_THRESHOLD);
}

/* Whether no threshold is under the white one, as a window is too short to hold a snapshot. */
HOST_DEVICE bool floor_is_white(const bank_plan *plan) {
    return window_steps(plan) <= 2;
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
    float noise_ratio, sharpening, line_share; /* the reference's */
    float statistic, white, copy_score;
    float windows;   /* that there are before a step's own */
    float too_few;   /* infinite with under one of those, and otherwise 0 */
    float has_inner; /* a snapshot fits inside the window */
    float is_one_period;
    float outer_power; /* sample_power() of the snapshots that cover the window */
} cfar_terms;

HOST_DEVICE cfar_terms cfar_terms_of(const bank_plan *plan, const search_job *job,
                                     const reference_band *band, step_snapshots around) {
    const float windows = (float)range_count(around.before) / (float)window_steps(plan);
    const cfar_terms terms = {(float)plan->periods,
                              (float)plan->length,
                              band->noise_ratio,
                              band->sharpening,
                              band->line_share,
                              statistic_for(job, band),
                              white_noise_threshold(plan, job, band),
                              plan->whitening.copy_score,
                              windows,
                              windows >= 1 ? 0 : INFINITY,
                              range_count(around.inner) > 0 ? 1.0F : 0,
                              plan->periods > 1 ? 0 : 1.0F,
                              sample_power(&plan->whitening, range_count(around.outer))};
    return terms;
}

/* What the snapshots say of a step. */
typedef struct {
    float own;    /* the noise ratio of its windows, with any signal in them */
    float before; /* and of those before */
    float outer_total;
} step_noise;

typedef struct {
    float least; /* the score of a candidate */
    float cfar;  /* the score that noise passes no more often than `pfa` */
} step_threshold;

/* Snapshots blur a narrow spectrum, and so read a high noise ratio low. */
HOST_DEVICE float sharpened(cfar_terms terms, float noise_ratio) {
    return noise_ratio + terms.sharpening * larger(noise_ratio - 1, 0);
}

/* An F test of score / (1 - score), at the noise ratio of the windows before. Only the part of that
 * ratio over 1 is uncertain, as the score is already over its window's energy. */
HOST_DEVICE float threshold_before(cfar_terms terms, float before, float signal) {
    const float ratio = sharpened(terms, before);
    const float variance =
        larger(sharpened(terms, signal) - 1, 0) / (terms.length * (terms.windows + terms.too_few));
    const float mean_odds = ratio / larger(terms.length - ratio, 1);
    const float freedom = 1 / (mean_odds / terms.periods + variance);
    const float odds = mean_odds * freedom / terms.periods *
                       exp_less_one(beta_depth(terms.statistic, terms.periods, freedom));
    return odds / (1 + odds) + terms.too_few;
}

/* The share of a window's in-band power that noise gives the reference is a beta variable. `signal`
 * is the whitened reference's own noise ratio. The first of the two holds if the residual is
 * coloured enough to be sharpened, and the second if it is not. */
HOST_DEVICE float threshold_alone(cfar_terms terms, float own, float signal) {
    const float sharp = sharpened(terms, signal);
    const float freedom = terms.periods * larger(terms.length / sharp - 1, 1);
    const float share = -exp_less_one(-beta_depth(terms.statistic, terms.periods, freedom));
    return share * larger(sharpened(terms, own) / sharp, own / (sharp - share * (sharp - signal)));
}

/* A candidate passes the CFAR threshold, with two changes that suit the second question:
 *
 * - Where traffic starts after quiet air, most lags pass by the windows before. Only those that
 *   could be a burst's strongest path are candidates.
 * - Earlier bursts raise the threshold, and a short reference cannot pass alone. So a lag that may
 *   be a copy is a candidate too: one with a main path's share of the in-band power that stands
 *   well over the steady noise, or one with a copy's score. A notch may have taken the copy's
 *   carrier, which snapshots are too coarse to show. */
HOST_DEVICE step_threshold cfar_threshold_in(cfar_terms terms, block_band in_block,
                                             step_noise noise) {
    const float signal = smaller(terms.noise_ratio * in_block.narrowing, terms.length / 2);
    const float power = noise.outer_total * terms.outer_power;

    /* A burst outside the band lowers the ratio of the windows before, but not the steady noise. */
    const float at_least = smaller(in_block.steady / power, noise.own);
    const float before = threshold_before(terms, larger(noise.before, at_least), signal);
    const float alone = threshold_alone(terms, noise.own, signal);

    const float in_band = noise.own / signal; /* the score of a copy with all of that power */
    const float main_path = smaller(MAIN_SHARE * in_band, LEAST_THRESHOLD * alone);
    const float over_steady = 2 * terms.white * in_block.steady / power;
    const float unnotched = 1 - in_block.removed * terms.line_share;
    const float copy = smaller(larger(over_steady, unnotched * MAIN_SHARE * in_band),
                               larger(unnotched * terms.copy_score, terms.white));
    const float least = smaller(larger(before, main_path), terms.is_one_period > 0 ? copy : 1);

    /* With no snapshot inside it, too little is known of a window to go under the white one. */
    const float floor =
        terms.white *
        larger(terms.is_one_period * floor_share(in_block.steady, power), 1 - terms.has_inner);
    const step_threshold threshold = {larger(smaller(least, alone), floor),
                                      larger(smaller(before, alone), floor)};
    return threshold;
}

/* What all of a step's groups of frequencies have in common. */
typedef struct {
    uint32_t run;
    int64_t index;
    step_snapshots around;
    cfar_terms terms;
    float inner, outer, before; /* the total powers of those snapshots */
} cfar_step;

HOST_DEVICE cfar_step cfar_step_of(const bank_plan *plan, const search_job *job,
                                   const job_extent *extent, const reference_band *band,
                                   const float *totals, uint32_t run, uint32_t step) {
    const int64_t index = step_index(plan, job, run, step);
    const step_snapshots around = step_snapshots_at(plan, extent, index, band->windows);
    const cfar_step made = {run,
                            index,
                            around,
                            cfar_terms_of(plan, job, band, around),
                            sum_over(totals, around.inner),
                            sum_over(totals, around.outer),
                            sum_over(totals, around.before)};
    return made;
}

/* A burst at a window's very edge escapes the inner snapshots, and one just outside it dilutes the
 * outer ones. */
HOST_DEVICE float window_noise_ratio(cfar_terms terms, float inner, float outer) {
    return larger(inner * terms.has_inner, outer);
}

HOST_DEVICE step_threshold cfar_threshold_of(const bank_plan *plan, const search_job *job,
                                             const job_extent *extent, const cfar_step *step,
                                             block_band in_block, snapshot_powers powers) {
    const step_snapshots *around = &step->around;
    const step_noise noise = {
        plan->periods > 1
            ? dwell_noise_ratio(plan, job, extent, powers, step->run, step->index)
            : window_noise_ratio(
                  step->terms, noise_ratio_of(sum_over(powers.through, around->inner), step->inner),
                  noise_ratio_of(sum_over(powers.through, around->outer), step->outer)),
        noise_ratio_of(sum_over(powers.through, around->before), step->before), step->outer};
    return cfar_threshold_in(step->terms, in_block, noise);
}

#endif
