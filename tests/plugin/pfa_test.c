/* The default threshold: how often it is wrong, and how little it misses. */
#include <criterion/logging.h>
#include <math.h>

#include "tests/support/trial.h"

TestSuite(pfa, .timeout = PATIENCE);

enum { NOISE = 3000000 };
#define PFA 4e-5 /* 120 false peaks, so that a factor of 2 is far outside chance */

/* False peaks over those asked for. Frees the scene. */
static double false_peaks(trial settings, scene *signal, const char *what) {
    settings.pfa = settings.pfa > 0 ? settings.pfa : PFA;
    outcome found = trial_run(&settings, signal);
    const double ratio =
        (double)found.count / (settings.pfa * (double)signal->count * signal->reference_count);
    cr_log_info("%s: %.2f of pfa", what, ratio);
    outcome_free(&found);
    scene_free(signal);
    return ratio;
}

static void expect_pfa(trial settings, scene *signal, const char *what) {
    const double ratio = false_peaks(settings, signal, what);
    cr_expect(ratio > 0.5 && ratio < 2, "%s gives %.2f of pfa", what, ratio);
}

ON_EVERY_BACKEND(pfa, holds_in_white_noise) {
    const size_t lengths[] = {8, 31, 256, 2000};
    for (size_t i = 0; i < 4; i++) {
        scene signal = scene_create(50 + i, NOISE, 1, 1);
        scene_add_reference(&signal, lengths[i]);
        expect_pfa((trial){backend}, &signal, "a plain reference");
    }
    for (size_t each = 2; each <= 16; each *= 2) {
        scene signal = scene_create(55 + each, NOISE, 1, 1);
        scene_add_shaped(&signal, 32, each);
        expect_pfa((trial){backend}, &signal, "an oversampled reference");
    }
}

ON_FAST_BACKENDS(pfa, allows_for_the_grid_the_dwell_and_real_samples) {
    const trial kinds[] = {
        {backend, .lowest = -4e4, .highest = 4e4},
        {backend, .lowest = -1e4, .highest = 1e4, .step = 400},
        {backend, .period_samples = 1000, .periods = 5, .pfa = 2e-5},
        {backend, .lowest = -2e4, .highest = 2e4, .period_samples = 500.5, .periods = 20,
         .pfa = 2e-5},
        {backend, "rf32", .lowest = 2e5, .highest = 2.2e5},
    };
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++) {
        scene signal = scene_create(70 + i, NOISE, 1, 1);
        scene_add_shaped(&signal, 100, 2);
        expect_pfa(kinds[i], &signal, "a grid or a dwell");
    }
    scene signal = scene_create(76, NOISE, 1, 1);
    const scene_reference *word = scene_add_reference(&signal, 256);
    for (size_t k = 0; k < word->length; k++)
        word->samples[k] = crealf(word->samples[k]);
    expect_pfa((trial){backend, "rf32"}, &signal, "a real reference in real samples");

    signal = scene_create(77, NOISE, 1, 1);
    const scene_reference *chirp = scene_add_reference(&signal, 256);
    for (size_t k = 0; k < chirp->length; k++)
        chirp->samples[k] = (float complex)cexp(I * M_PI * pow((double)k - 128, 2) / 512);
    expect_pfa((trial){backend, .lowest = -4e4, .highest = 4e4}, &signal, "a chirp on a grid");
}

typedef enum { QUARTER_BAND, RED, NARROW, DRIFTING, PACKETS, TONES, NOISE_RATIOS } noise_ratio;

/* Filters the noise by two poles whose place, and whose share of the mix, may change with time. */
static void noise_ratio_noise(scene *signal, noise_ratio kind) {
    double complex first = 0, second = 0;
    for (size_t n = 0; n < signal->count; n++) {
        const double drift = sin((double)n * 2e-5);
        const double complex poles[] = {0.6, 0.9, 0.99 * cexp(0.2 * I), 0.9 * drift, 0.75, 0};
        first = first * poles[kind] + signal->samples[n];
        second = second * (kind == RED ? 0 : poles[kind]) + first;
        const double level = kind == DRIFTING  ? pow(100, drift)
                             : kind == PACKETS ? n % 9000 < 3000
                                               : 1;
        const double complex tones =
            kind == TONES ? 30 * cexp(0.3 * I * (double)n) + 5 + 100 * cexp(2 * I * (double)n) : 0;
        signal->samples[n] = (float complex)(second * level + tones + 0.1 * scene_gaussian(signal));
    }
}

ON_FAST_BACKENDS(pfa, is_not_passed_in_coloured_or_drifting_noise) {
    for (unsigned i = 0; i < 3 * NOISE_RATIOS; i++) {
        scene signal = scene_create(80 + i, NOISE, 1, 1);
        noise_ratio_noise(&signal, i % NOISE_RATIOS);
        scene_add_shaped(&signal, i / NOISE_RATIOS == 1 ? 500 : 48, 4);
        const double reach = i / NOISE_RATIOS == 2 ? 3e4 : 0;
        const double ratio = false_peaks(
            (trial){backend, .lowest = -reach, .highest = reach, .pfa = 1e-5}, &signal, "coloured");
        cr_expect_lt(ratio, 2, "case %u gives %.2f of pfa", i, ratio);
    }
}

/* A window holds so few independent values that a fade or a few echoes explain most of some. */
ON_FAST_BACKENDS(pfa, short_references_stay_quiet_in_noise_of_their_own_band) {
    enum { REFERENCES = 16, SYMBOLS = 13, EACH = 10 };
    scene signal = scene_create(98, 2 * NOISE, 1, 1);
    for (int pole = 0; pole < 4; pole++)
        for (size_t n = 1; n < signal.count; n++)
            signal.samples[n] = 0.3F * signal.samples[n] + 0.7F * signal.samples[n - 1];
    for (size_t i = 0; i < REFERENCES; i++)
        scene_add_shaped(&signal, SYMBOLS, EACH);
    outcome found = trial_run(&(trial){backend}, &signal);
    cr_expect_leq(found.count, 1, "%zu peaks", found.count);
    outcome_free(&found);
    scene_free(&signal);
}

/* Every lag here is within two references of the start of a stream. */
ON_FAST_BACKENDS(pfa, holds_from_the_first_sample) {
    enum { LENGTH = 128, STRETCH = 3 * LENGTH, STREAMS = 4000 };
    scene signal = scene_create(99, (size_t)STRETCH * STREAMS, 1, 1);
    noise_ratio_noise(&signal, QUARTER_BAND);
    scene_add_shaped(&signal, LENGTH / 4, 4);
    peaktag *instance = trial_open(&(trial){backend, .pfa = 2e-5}, &signal);
    peaktag_event event;
    peaktag_output out = {
        .size = sizeof out, .events = &event, .max_events = 1, .event_size = sizeof event};
    size_t peaks = 0, taken = 0;
    for (size_t i = 0; i < STREAMS; i++) {
        peaktag_push(instance, signal.samples + i * STRETCH, STRETCH, &taken);
        peaktag_drain(instance);
        while (peaktag_pull(instance, &out, PEAKTAG_FOREVER) == PEAKTAG_OK)
            peaks += out.event_count;
    }
    cr_assert_lt((double)peaks, 2 * 2e-5 * 2 * LENGTH * STREAMS);
    peaktag_close(instance);
    scene_free(&signal);
}

/* Theory is the fixed threshold that white noise passes at the same rate. It is given the same
 * bursts 0.3 dB weaker, where it finds about half. */
ON_EVERY_BACKEND(pfa, detects_within_0_3_db_of_theory) {
    enum { LENGTH = 256, BURSTS = 1500, APART = 2500 };
    const double threshold = 1 - pow(1e-9, 1.0 / (LENGTH - 1));
    for (size_t each = 1; each <= 4; each *= 4) {
        size_t found[2] = {0};
        for (int theory = 0; theory < 2; theory++) {
            scene signal = scene_create(100, (size_t)BURSTS * APART, 1, 1);
            const scene_reference *sync = scene_add_shaped(&signal, LENGTH / each, each);
            const double gain = sqrt(threshold) * pow(10, -0.3 * theory / 20);
            for (size_t i = 0; i < BURSTS; i++)
                scene_plant(&signal, 0, sync, i * APART + 2000, gain, 0);
            outcome result = trial_run(&(trial){backend, .threshold = theory * threshold}, &signal);
            found[theory] = result.count;
            outcome_free(&result);
            scene_free(&signal);
        }
        cr_log_info("%zu found, against %zu", found[0], found[1]);
        cr_assert(found[1] > BURSTS / 5 && found[1] < BURSTS * 4 / 5);
        cr_assert_geq(found[0], found[1]);
    }
}

Test(pfa, the_verdicts_do_not_depend_on_the_back_end_or_the_pushes) {
    scene signal = scene_create(101, 300000, 1, 1);
    noise_ratio_noise(&signal, DRIFTING);
    scene_add_shaped(&signal, 32, 4);
    outcome plain = trial_run(&(trial){"backend=liquid", .pfa = 1e-3}, &signal);
    outcome fast = trial_run(&(trial){"backend=auto", .pfa = 1e-3, .push = 997}, &signal);
    cr_assert_gt(plain.count, 20);
    cr_assert_eq(fast.count, plain.count);
    for (size_t i = 0; i < plain.count; i++)
        cr_assert_eq(fast.events[i].offset, plain.events[i].offset);
    outcome_free(&plain);
    outcome_free(&fast);
    scene_free(&signal);
}
