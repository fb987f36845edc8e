/* The default mode among clicks and pulses, and with bursts that resemble them. */
#include <math.h>

#include "tests/support/trial.h"

TestSuite(impulses, .timeout = PATIENCE);

enum { SYMBOLS = 128, EACH = 4, APART = 4999, BURSTS = 40, FIRST = 700 };

static void plant_bursts(scene *signal, double db) {
    for (size_t i = 0; i < BURSTS; i++)
        scene_plant(signal, i % signal->channels, signal->references, FIRST + i * APART,
                    scene_gain_for(signal->references, db), 0);
}

/* Clicks of 5 samples with random phases, which fill that share of the time. */
static void add_clicks(scene *signal, double db, double share) {
    for (size_t i = 0; i < (size_t)(share * (double)(signal->count * signal->channels) / 5); i++) {
        const size_t first = scene_below(signal, (signal->count - 5) * signal->channels);
        for (size_t k = 0; k < 5; k++)
            signal->samples[first + k * signal->channels] +=
                (float complex)(pow(10, db / 20) * cexp(2 * M_PI * I * scene_uniform(signal)));
    }
}

static scene bursts_among_clicks(uint32_t channels, double db, double click_db, double share) {
    scene signal = scene_create(2600, BURSTS * APART, channels, 1);
    scene_add_shaped(&signal, SYMBOLS, EACH);
    plant_bursts(&signal, db);
    add_clicks(&signal, click_db, share);
    return signal;
}

static void expect_only_the_bursts(const outcome *found) {
    expect_burst_train(found, BURSTS, FIRST, APART, 2);
}

ON_EVERY_BACKEND(impulses, weak_bursts_are_found_among_clicks) {
    const double clicks[][2] = {{35, 0.01}, {90, 0.02}, {19, 0.08}};
    for (size_t i = 0; i < sizeof clicks / sizeof *clicks; i++) {
        scene signal = bursts_among_clicks(1, 18, clicks[i][0], clicks[i][1]);
        outcome found = trial_run(&(trial){backend}, &signal);
        expect_only_the_bursts(&found);
        outcome_free(&found);
        scene_free(&signal);
    }
}

/* Its pulses are far shorter than it is, so the blanker needs its shortest span. Two clicks in a
 * row would fill that, so they are few here. */
ON_FAST_BACKENDS(impulses, a_long_on_off_word_is_found_among_clicks) {
    enum { PULSE = 32, BITS = 140 };
    scene signal = scene_create(2603, BURSTS * APART + FIRST, 1, 1);
    const scene_reference *word = scene_add_reference(&signal, (size_t)BITS * PULSE);
    for (size_t k = 0; k < word->length; k++)
        word->samples[k] = k % PULSE ? word->samples[k - 1] : (float)scene_below(&signal, 2);
    plant_bursts(&signal, 20);
    add_clicks(&signal, 35, 0.002);
    expect_train_in(backend, &signal, BURSTS, FIRST, APART, PULSE / 2);
}

static scene on_off_words(size_t pulse, double db) {
    scene signal = scene_create(2604, BURSTS * APART + FIRST, 1, 1);
    scene_add_on_off(&signal, 0x1ACFFC1D, pulse);
    plant_bursts(&signal, db);
    return signal;
}

/* Each pulse is as short as a click, but has others beside it. Two clicks together may do too. */
ON_FAST_BACKENDS(impulses, so_is_a_word_of_short_pulses) {
    const double levels[] = {22, 30, 80};
    for (size_t pulse = 4; pulse <= 16; pulse *= 2) {
        for (const double *db = levels; db < levels + sizeof levels / sizeof *levels; db++) {
            scene signal = on_off_words(pulse, *db);
            add_clicks(&signal, 40, 0.004);
            expect_train_in(backend, &signal, BURSTS, FIRST, APART, pulse / 2);
        }
    }
}

/* Cutting off the tops of the neighbour's pulses would splatter them. */
ON_FAST_BACKENDS(impulses, a_word_of_short_pulses_is_found_beside_a_pulsed_neighbour) {
    const size_t trains[][2] = {{40, 200}, {12, 100}}; /* a pulse's samples, and a period's */
    for (size_t i = 0; i < sizeof trains / sizeof *trains; i++) {
        scene signal = on_off_words(8, 26);
        for (size_t n = 0; n < signal.count; n++) {
            const double into = fmin((double)(n % trains[i][1]) / (double)trains[i][0], 1);
            signal.samples[n] +=
                (float complex)(316 * pow(sin(M_PI * into), 2) * cexp(I * 1.9 * (double)n));
        }
        expect_train_in(backend, &signal, BURSTS, FIRST, APART, 4);
    }
}

/* The carrier makes each block of the first half go through the whitening filter. */
ON_EVERY_BACKEND(impulses, chunking_and_the_back_end_change_nothing) {
    scene signal = bursts_among_clicks(2, 20, 40, 0.01);
    for (size_t n = 0; n < signal.count; n++)
        signal.samples[n] += (float complex)cexp(I * 0.1 * (double)n);
    outcome whole = trial_run(&(trial){"backend=cpu"}, &signal);
    outcome pieces = trial_run(&(trial){backend, .frame = 64, .push = 333, .paced = true}, &signal);
    expect_only_the_bursts(&whole);
    expect_same_events(&whole, &pieces, 1e-4);
    outcome_free(&whole);
    outcome_free(&pieces);
    scene_free(&signal);
}

/* `score` is of the samples as they came, in which the clicks have 30 times the noise's power. */
ON_EVERY_BACKEND(impulses, estimates_are_those_without_the_clicks) {
    scene signal = bursts_among_clicks(1, 30, 35, 0.01);
    outcome found = trial_run(&(trial){backend}, &signal);
    expect_only_the_bursts(&found);
    double gain = 0, phase = 0, snr_db = 0, score = 0;
    for (size_t i = 0; i < BURSTS; i++) {
        gain += found.events[i].gain / scene_gain_for(signal.references, 30) / BURSTS;
        phase += found.events[i].phase / BURSTS;
        snr_db += found.events[i].peak_snr_db / BURSTS;
        score += found.events[i].score / BURSTS;
    }
    cr_assert_float_eq(gain, 1, 0.025);
    cr_assert_float_eq(phase, 0, 0.02);
    cr_assert_float_eq(snr_db, 30, 0.5);
    cr_assert_lt(score, 0.4);
    outcome_free(&found);
    scene_free(&signal);
}

/* Each sample that a burst lost would take 1 / 300 of its gain, or more. Every other reference has
 * a spike with most of its energy, as a pulse has. */
ON_EVERY_BACKEND(impulses, very_strong_short_bursts_are_unharmed) {
    const size_t lengths[] = {24, 24, 32, 100, 256, 300};
    for (size_t i = 0; i < sizeof lengths / sizeof *lengths; i++) {
        scene signal = scene_create(2601, BURSTS * APART, 1, 1);
        scene_reference *sync = scene_add_reference(&signal, lengths[i]);
        sync->samples[20] *= i % 2 ? 20 : 1;
        plant_bursts(&signal, 80);
        outcome found = trial_run(&(trial){backend}, &signal);
        expect_only_the_bursts(&found);
        for (size_t k = 0; k < BURSTS; k++)
            cr_assert_float_eq(found.events[k].gain / scene_gain_for(sync, 80), 1, 1e-3);
        outcome_free(&found);
        scene_free(&signal);
    }
}

/* The short reference's bank never blanks. Its periodograms have the same size, but in them the
 * clicks hide the carrier. */
ON_EVERY_BACKEND(impulses, each_length_has_its_own_blanker) {
    scene signal = bursts_among_clicks(1, 20, 55, 0.01);
    for (size_t n = 0; n < signal.count; n++)
        signal.samples[n] += (float complex)cexp(I * 0.1 * (double)n);
    outcome alone = trial_run(&(trial){backend}, &signal);
    scene_add_reference(&signal, 24);
    outcome both = trial_run(&(trial){backend, .push = 1000, .paced = true}, &signal);
    expect_only_the_bursts(&alone);
    expect_only_the_bursts(&both);
    for (size_t i = 0; i < BURSTS; i++)
        cr_assert_float_eq(both.events[i].peak_snr_db, alone.events[i].peak_snr_db, 0.01);
    outcome_free(&alone);
    outcome_free(&both);
    scene_free(&signal);
}

/* Its isolated chips look like impulses, and zeroing them would lose the bursts under them. */
ON_FAST_BACKENDS(impulses, a_keyed_neighbour_is_whitened_and_not_chopped) {
    enum { CHIP = 32 };
    scene signal = bursts_among_clicks(1, 17, 0, 0);
    for (size_t chip = 0; chip + 2 < signal.count / CHIP; chip++) {
        const bool is_on = scene_below(&signal, 2);
        for (size_t k = 0, n = chip * CHIP; is_on && k < 2ULL * CHIP; k++, n++)
            signal.samples[n] += (float complex)(80 * pow(sin(M_PI * (double)k / (2 * CHIP)), 2) *
                                                 cexp(I * 2.2 * (double)n));
    }
    outcome found = trial_run(&(trial){backend}, &signal);
    expect_only_the_bursts(&found);
    outcome_free(&found);
    scene_free(&signal);
}

/* As from DME beacons: pairs of Gaussian pulses, 36 dB over the noise, for a tenth of the time. */
ON_FAST_BACKENDS(impulses, a_dwell_is_found_under_pulse_pairs) {
    enum { CHIPS = 12000, PERIODS = 10, DWELLS = 3, DELAY = 4321, PAIR = 264 };
    scene signal = scene_create(2602, (size_t)CHIPS * (PERIODS * DWELLS + 1), 1, 1);
    const scene_reference *code = scene_add_reference(&signal, CHIPS);
    for (size_t place = DELAY; place < signal.count; place += CHIPS)
        scene_plant(&signal, 0, code, place, scene_gain_for(code, 10), 0);
    for (size_t i = 0; i < signal.count / 1500; i++) {
        float complex *pair = signal.samples + scene_below(&signal, signal.count - PAIR);
        const double turn = 2 * M_PI * scene_uniform(&signal);
        for (int n = 0; n < PAIR; n++)
            pair[n] += (float complex)(63 * cexp(I * turn * n) *
                                       (exp(-pow(n - 60, 2) / 640) + exp(-pow(n - 204, 2) / 640)));
    }
    outcome found =
        trial_run(&(trial){backend, .period_samples = CHIPS, .periods = PERIODS}, &signal);
    cr_assert_eq(found.count, DWELLS);
    for (size_t i = 0; i < DWELLS; i++) {
        cr_assert_eq(found.events[i].offset, DELAY + i * CHIPS * PERIODS);
        cr_assert_float_eq(found.events[i].peak_snr_db, 9.5, 2);
    }
    outcome_free(&found);
    scene_free(&signal);
}
