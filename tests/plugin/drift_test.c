/* A carrier that moves. */
#include <math.h>
#include <stdio.h>

#include "tests/support/trial.h"

TestSuite(drift, .timeout = PATIENCE);

enum { LENGTH = 4096, BURSTS = 21, APART = 3 * LENGTH };

/* In Hz a second. The last is 25 cycles of phase at the reference's ends. */
static double drift_of(size_t burst) {
    return -12e6 * (double)burst / (BURSTS - 1);
}

#define RANGE "frequency.drift.min=-12e6 frequency.drift.max=0"
#define MIDDLE ((LENGTH - 1) / 2.0)

/* At 5 kHz in the middle, with a phase of 1 at the start. */
static scene moving(size_t samples_each, double noise) {
    scene signal = scene_create(1, (BURSTS + 1ULL) * APART, 1, noise);
    const scene_reference *sent = scene_add_shaped(&signal, LENGTH / samples_each, samples_each);
    for (size_t i = 0; i < BURSTS; i++)
        for (size_t k = 0; k < LENGTH; k++) {
            const double bend =
                drift_of(i) / RATE / RATE * (pow((double)k - MIDDLE, 2) - MIDDLE * MIDDLE);
            signal.samples[(i + 1) * APART + k] += (float complex)(
                2 * sent->samples[k] * cexp(I * (1 + M_PI * (bend + 2 * 5e3 / RATE * (double)k))));
        }
    return signal;
}

/* At 32 samples a symbol, it is searched for in a sub-band. */
ON_FAST_BACKENDS(drift, each_step_loses_under_half_a_db_and_the_fit_finds_the_rest) {
    for (size_t each = 2; each <= 32; each *= 16) {
        scene signal = moving(each, 0.01);
        const trial settings = {backend, .lowest = 4.9e3, .highest = 5.1e3,
                                .more = RANGE " burst.length=4096 burst.correct=true"};
        outcome found = trial_run(&settings, &signal);
        cr_assert_eq(found.count, BURSTS, "%zu events", found.count);
        for (size_t i = 0; i < BURSTS; i++) {
            const peaktag_event *event = outcome_peak_at(&found, (i + 1) * APART);
            cr_expect(event->has_drift && event->score > pow(10, -0.05), "%g", event->score);
            cr_expect_float_eq(event->drift, drift_of(i), 1e4, "%g for %g", event->drift,
                               drift_of(i));
            cr_expect_float_eq(event->frequency, 5e3, 0.03 * RATE / LENGTH);
            cr_expect_float_eq(event->phase, 1, 0.1);
            cr_expect_float_eq(event->gain, 2, 0.02);
            double error = 0;
            for (size_t k = 0; k < LENGTH; k++)
                error +=
                    pow(cabsf(found.bursts[i * LENGTH + k] - signal.references->samples[k]), 2) /
                    LENGTH;
            cr_expect_lt(error, 2e-3, "burst %zu is off by %g", i, error);
        }
        outcome_free(&found);
        scene_free(&signal);
    }
}

ON_FAST_BACKENDS(drift, the_snr_is_the_same_between_the_steps) {
    const double noise = 0.5, due = 10 * log10(2 * 2 * LENGTH / (noise * noise));
    for (size_t each = 2; each <= 32; each *= 16) {
        scene signal = moving(each, noise);
        outcome found =
            trial_run(&(trial){backend, .lowest = 4.9e3, .highest = 5.1e3, .more = RANGE}, &signal);
        for (size_t i = 0; i < BURSTS; i++) {
            const double snr = outcome_peak_at(&found, (i + 1) * APART)->peak_snr_db;
            cr_expect_float_eq(snr, due, 2, "%g dB for %g", snr, due);
        }
        outcome_free(&found);
        scene_free(&signal);
    }
}

ON_FAST_BACKENDS(drift, pfa_is_shared_among_the_steps) {
    const double pfa = 2e-5;
    scene signal = scene_create(2, 1 << 21, 1, 1);
    scene_add_reference(&signal, 1024);
    outcome found =
        trial_run(&(trial){backend, .pfa = pfa, .more = "frequency.drift.max=5e7"}, &signal);
    const double due = pfa * (double)signal.count;
    cr_expect(found.count > due / 5 && found.count < 2 * due, "%zu for %.0f", found.count, due);
    outcome_free(&found);
    scene_free(&signal);
}

Test(drift, the_reference_comes_back_as_it_was_given) {
    scene signal = moving(2, 0);
    peaktag *instance = trial_open(&(trial){"backend=cpu", .more = RANGE}, &signal);
    static float complex samples[LENGTH];
    const char *name = NULL;
    size_t length = LENGTH;
    cr_assert_eq(peaktag_get_reference(instance, 0, &name, (float *)samples, &length), PEAKTAG_OK);
    for (size_t k = 0; k < LENGTH; k++)
        cr_assert_lt(cabsf(samples[k] - signal.references->samples[k]), 1e-4);
    expect_error(peaktag_get_reference(instance, 1, &name, NULL, &length), PEAKTAG_ERROR_USAGE,
                 "no reference 1");
    peaktag_close(instance);
    scene_free(&signal);
}
