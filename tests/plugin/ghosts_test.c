/* Each signal is tagged once, where it is, and what only resembles it is not. */
#include <math.h>

#include "tests/support/definition.h"
#include "tests/support/trial.h"

TestSuite(ghosts, .timeout = PATIENCE);

enum { BURSTS = 30, APART = 6000, FIRST = 2000, COUNT = FIRST + BURSTS * APART };

static size_t count_named(const outcome *found, const char *name) {
    size_t count = 0;
    for (size_t i = 0; i < found->count; i++)
        count += strcmp(found->events[i].reference, name) == 0;
    return count;
}

/* A Zadoff-Chu sequence on 63 of 128 subcarriers, at any time. */
static double complex symbol_at(double time) {
    double complex sum = 0;
    for (int k = 0; k < 63; k++)
        sum += cexp(-I * M_PI * 29 * k * (k + 1) / 63 + 2 * M_PI * I * (k - 31) * time / 128);
    return sum / sqrt(63);
}

ON_EVERY_BACKEND(ghosts, a_symbol_between_samples_is_not_tagged_at_its_ghost) {
    scene signal = scene_create(400, COUNT, 1, 0.1);
    scene_reference *symbol = scene_add_reference(&signal, 128);
    for (size_t k = 0; k < 128; k++)
        symbol->samples[k] = (float complex)symbol_at((double)k);
    const double frequency = -0.76 / 128;
    for (size_t i = 0; i < BURSTS; i++)
        for (int k = -16; k < 144; k++)
            signal.samples[(int)(FIRST + i * APART) + k] +=
                (float complex)(symbol_at(k - 0.5) * cexp(2 * M_PI * I * frequency * k));
    trial settings = {backend, .lowest = -4 * RATE / 128, .highest = 4 * RATE / 128};
    outcome found = trial_run(&settings, &signal);
    cr_assert_eq(found.count, BURSTS);
    for (size_t i = 0; i < BURSTS; i++) {
        const peaktag_event *peak = &found.events[i];
        cr_expect_float_eq((double)peak->offset + peak->fraction, FIRST + 0.5 + (double)i * APART,
                           0.1);
        cr_expect_float_eq(peak->frequency / RATE, frequency, 0.05 / 128);
    }
    settings.threshold = 0.3;
    outcome on_grid = trial_run(&settings, &signal);
    cr_assert(on_grid.count == BURSTS && fabs(on_grid.events->frequency / RATE - frequency) > 0.01,
              "on the grid alone, the ghost should win");
    outcome_free(&found);
    outcome_free(&on_grid);
    scene_free(&signal);
}

/* The strong codes' cross-correlations stand over the noise of so long a dwell, and over the weak
 * one. */
static void expect_only_codes_that_are_there(const char *backend, size_t length) {
    enum { PERIOD = 256, PERIODS = 200 };
    scene signal = scene_create(401, PERIOD * (PERIODS + 3UL), 1, 1);
    for (size_t i = 0; i < 12; i++)
        scene_add_reference(&signal, length);
    const double gains[] = {1, 0.7, 0.155}, turns[] = {0.3, -1.1, 0.7};
    const size_t places[] = {200, 17, 90};
    for (size_t i = 0; i < 3; i++)
        for (size_t n = 0; n < signal.count; n++)
            if ((n + PERIOD - places[i]) % PERIOD < length)
                signal.samples[n] += (float complex)(
                    gains[i] * cexp(2 * M_PI * I * turns[i] * (double)n / PERIOD) *
                    signal.references[i].samples[(n + PERIOD - places[i]) % PERIOD]);
    const trial settings = {backend,
                            .lowest = -2 * RATE / PERIOD,
                            .highest = 2 * RATE / PERIOD,
                            .period_samples = PERIOD,
                            .periods = PERIODS,
                            .spacing = PERIOD};
    outcome found = trial_run(&settings, &signal);
    cr_assert_eq(found.count, 3);
    for (size_t i = 0; i < 3; i++)
        cr_expect_str_eq(outcome_peak_at(&found, places[i])->reference, signal.references[i].name);
    outcome_free(&found);
    scene_free(&signal);
}

ON_FAST_BACKENDS(ghosts, a_strong_code_shows_no_others_and_hides_no_weak_one) {
    expect_only_codes_that_are_there(backend, 256);
    expect_only_codes_that_are_there(backend, 230);
}

/* r1 is r0 and as much else, and r2 is most of that, a little later. r3 is a part of r0, and r4 is
 * unrelated. */
ON_EVERY_BACKEND(ghosts, a_relative_is_dropped_unless_it_is_there_too) {
    scene signal = scene_create(402, COUNT, 1, 0.2);
    const size_t lengths[] = {400, 400, 350, 100};
    for (size_t i = 0; i < 4; i++)
        scene_add_reference(&signal, lengths[i]);
    scene_reference *all = signal.references;
    for (size_t k = 0; k < 400; k++)
        all[1].samples[k] += all[0].samples[k];
    for (size_t k = 0; k < 350; k++)
        all[2].samples[k] += all[0].samples[k + 30];
    for (size_t k = 0; k < 100; k++)
        all[3].samples[k] = all[0].samples[k + 200];
    scene_add_reference(&signal, 400);
    for (size_t i = 0; i < BURSTS; i++) {
        scene_plant(&signal, 0, all, FIRST + i * APART, 1, 0);
        scene_plant(&signal, 0, all + 4, FIRST + i * APART - 150, 0.5, 0);
    }
    outcome found = trial_run(&(trial){backend}, &signal);
    cr_expect_eq(count_named(&found, "r0"), BURSTS);
    cr_expect_eq(count_named(&found, "r2"), 0);
    cr_expect_eq(count_named(&found, "r3"), BURSTS);
    cr_expect_eq(count_named(&found, "r1"), 0);
    cr_expect_eq(count_named(&found, "r4"), BURSTS);
    outcome fixed = trial_run(&(trial){backend, .threshold = 0.3}, &signal);
    cr_expect_geq(count_named(&fixed, "r2"), BURSTS, "a threshold reports all that reaches it");
    outcome_free(&found);
    outcome_free(&fixed);
    scene_free(&signal);
}

/* Each eighth of a burst is the reference's or something else, at some gain. */
static size_t found_of(const char *backend, const char *eighths, const double *gains) {
    enum { LENGTH = 2048 };
    scene signal = scene_create(403, COUNT, 1, 0.03);
    const scene_reference *wanted = scene_add_reference(&signal, LENGTH);
    for (size_t i = 0; i < BURSTS; i++)
        for (size_t k = 0; k < LENGTH; k++)
            signal.samples[FIRST + i * APART + k] +=
                (float)gains[k * 8 / LENGTH] * (eighths[k * 8 / LENGTH] == 'r'
                                                    ? wanted->samples[k]
                                                    : (float complex)scene_gaussian(&signal));
    outcome found = trial_run(&(trial){backend}, &signal);
    const size_t count = found.count;
    outcome_free(&found);
    scene_free(&signal);
    return count;
}

ON_FAST_BACKENDS(ghosts, a_match_of_a_part_is_dropped_and_a_fade_or_a_step_of_gain_is_not) {
    const double steady[] = {1, 1, 1, 1, 1, 1, 1, 1};
    cr_expect_eq(found_of(backend, "rrrrrrrr", steady), BURSTS);
    cr_expect_eq(found_of(backend, "..r.....", steady), 0);
    cr_expect_eq(found_of(backend, "r..r..r.", steady), 0);
    cr_expect_eq(found_of(backend, "rr.rr.r.", steady), 0);
    cr_expect_eq(found_of(backend, "r.......", (double[]){1, 0, 0, 0, 0, 0, 0, 0}), 0);
    cr_expect_eq(found_of(backend, "rrrrrrrr", (double[]){9, .3, .3, .3, .3, .3, .3, .3}), BURSTS);
    cr_expect_eq(found_of(backend, "rrrrrrrr", (double[]){1, .5, .2, .1, .05, .02, .01, 0}),
                 BURSTS);
    cr_expect_eq(found_of(backend, "rrrrrrrr", (double[]){1, .5, 0, -.2, 0, .5, 1, 1}), BURSTS);
    cr_expect_eq(found_of(backend, "rrrrrr..", (double[]){1, 1, 1, 1, 1, 1, 2, 2}), BURSTS);
}

ON_FAST_BACKENDS(ghosts, a_noisy_reference_does_not_draw_the_fraction_to_a_whole_sample) {
    scene signal = scene_create(404, COUNT, 1, 0.01);
    scene_reference *cut = scene_add_shaped(&signal, 512, 4);
    for (size_t k = 0; k < cut->length; k++)
        cut->samples[k] += (float complex)(0.3 * scene_gaussian(&signal));
    for (size_t i = 0; i < BURSTS; i++)
        scene_send(&signal, 0, 512, 4, FIRST + (double)i * (APART + 1.0 / BURSTS), 1, 0);
    outcome found = trial_run(&(trial){backend}, &signal);
    cr_assert_eq(found.count, BURSTS);
    const double first = (double)found.events->offset + found.events->fraction;
    for (size_t i = 0; i < BURSTS; i++)
        cr_expect_float_eq((double)found.events[i].offset + found.events[i].fraction - first,
                           (double)i * (APART + 1.0 / BURSTS), 0.02);
    outcome_free(&found);
    scene_free(&signal);
}

/* A sweep ties the delay to the carrier, so a carrier between two bins moves the highest cell. */
ON_FAST_BACKENDS(ghosts, the_offset_is_the_sample_nearest_the_arrival) {
    enum { LENGTH = 256 };
    scene signal = scene_create(405, COUNT, 1, 1e-3);
    scene_reference *swept = scene_add_shaped(&signal, 64, 4);
    const double sweep = M_PI * 0.3 / LENGTH;
    for (size_t k = 0; k < LENGTH; k++)
        swept->samples[k] *= (float complex)cexp(I * sweep * pow((double)k - LENGTH / 2.0, 2));
    for (size_t i = 0; i < BURSTS; i++) {
        const double time = FIRST + (double)i * APART + 0.35 + 0.01 * (double)i;
        scene alone = scene_create(0, 2UL * LENGTH, 1, 0);
        const size_t from = FIRST + i * APART - LENGTH / 2;
        scene_send(&alone, 0, 64, 4, time - (double)from, 1, (i % 2 ? 0.24 : -0.24) / LENGTH);
        for (size_t k = 0; k < alone.count; k++)
            signal.samples[from + k] +=
                alone.samples[k] *
                (float complex)cexp(I * sweep * pow((double)(from + k) - time - LENGTH / 2.0, 2));
        scene_free(&alone);
    }
    trial settings = {backend, .lowest = -RATE / LENGTH, .highest = RATE / LENGTH};
    outcome found = trial_run(&settings, &signal);
    settings.threshold = 0.5;
    outcome fixed = trial_run(&settings, &signal);
    cr_assert(found.count == BURSTS && fixed.count == BURSTS);
    size_t moved = 0;
    for (size_t i = 0; i < BURSTS; i++) {
        const peaktag_event *peak = &found.events[i];
        cr_expect_leq(fabs(peak->fraction), 0.5);
        cr_expect_float_eq((double)(peak->offset - FIRST - i * APART) + peak->fraction,
                           0.35 + 0.01 * (double)i, 0.02);
        cr_expect_eq(fixed.events[i].offset, peak->offset);
        cr_expect_float_eq(fixed.events[i].fraction, peak->fraction, 1e-3);
        double on_grid[2] = {0};
        for (int late = 0; late < 2; late++)
            for (int bin = -2; bin <= 2; bin++)
                on_grid[late] =
                    fmax(on_grid[late],
                         definition_score(&signal, 0, swept, FIRST + i * APART + (size_t)late,
                                          bin * 0.5 / LENGTH));
        moved += peak->offset != FIRST + i * APART + (on_grid[1] > on_grid[0]);
    }
    cr_expect_gt(moved, 3);
    outcome_free(&found);
    outcome_free(&fixed);
    scene_free(&signal);
}

/* The two strong codes give each dwell far more candidates than a batch usually holds. */
ON_FAST_BACKENDS(ghosts, a_dwell_of_thousands_of_ghosts_hides_no_weaker_code) {
    enum { CHIPS = 511, PERIODS = 8, DWELLS = 3, SENT = 6 };
    scene signal = scene_create(2, CHIPS * (PERIODS * DWELLS + 1ULL), 1, 1);
    for (size_t code = 0; code < SCENE_REFERENCES; code++) {
        const scene_reference *sent = scene_add_reference(&signal, CHIPS);
        for (size_t n = 0; code < SENT && n < signal.count; n++)
            signal.samples[n] +=
                (code < 2 ? 8 : 2) * sent->samples[(n + CHIPS - 80 * code - 9) % CHIPS];
    }
    const trial settings = {
        backend,           .spacing = 2, .lowest = -20e3, .highest = 20e3, .period_samples = CHIPS,
        .periods = PERIODS};
    outcome found = trial_run(&settings, &signal);
    cr_expect_eq(found.count, (size_t)SENT * DWELLS, "%zu peaks", found.count);
    for (size_t i = 0; i < (size_t)SENT * DWELLS; i++)
        outcome_peak_at(&found, i / SENT * CHIPS * PERIODS + 80 * (i % SENT) + 9);
    outcome_free(&found);
    scene_free(&signal);
}
