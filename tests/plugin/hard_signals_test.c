/* With no threshold set, each of these gives every burst once and nothing else. */
#include <math.h>

#include "tests/support/trial.h"

TestSuite(hard_signals, .timeout = PATIENCE);

enum { BURSTS = 100, LENGTH = 256, APART = 2000 };

/* Bursts 10 dB over the noise, of a reference at four samples a symbol. */
static scene bursts(size_t apart, double noise, double frequency_reach) {
    scene signal = scene_create(110, BURSTS * apart, 1, noise);
    const scene_reference *sync = scene_add_shaped(&signal, LENGTH / 4, 4);
    for (size_t i = 0; i < BURSTS; i++)
        scene_plant(&signal, 0, sync, i * apart, cexp(I * (double)i),
                    frequency_reach / RATE * (2.0 * (double)i / (BURSTS - 1) - 1));
    return signal;
}

static void expect_bursts(trial settings, scene *signal) {
    outcome found = trial_run(&settings, signal);
    for (size_t i = 0; i < found.count; i++)
        cr_assert_eq(found.events[i].offset, i * signal->count / BURSTS,
                     "event %zu is at %lu, scoring %g", i, found.events[i].offset,
                     found.events[i].score);
    cr_assert_eq(found.count, BURSTS);
    outcome_free(&found);
    scene_free(signal);
}

static void amplify(scene *signal, size_t from, size_t to, float gain) {
    for (size_t n = from; n < to; n++)
        signal->samples[n] *= gain;
}

ON_EVERY_BACKEND(hard_signals, any_gain_and_a_step_of_60_db) {
    for (size_t i = 0; i < 4; i++) {
        scene signal = bursts(APART, 0.3, 0);
        amplify(&signal, i < 2 ? 0 : 50 * APART - 300, signal.count, i % 2 ? 1e3F : 1e-3F);
        expect_bursts((trial){backend}, &signal);
    }
}

ON_EVERY_BACKEND(hard_signals, nan_and_infinity_between_bursts) {
    scene signal = bursts(APART, 0.3, 0);
    for (size_t i = 0; i < BURSTS; i++)
        for (size_t n = 0; n <= 5 * i; n++)
            signal.samples[i * APART + LENGTH + i + n] = i % 2 ? NAN : INFINITY;
    expect_bursts((trial){backend}, &signal);
}

ON_EVERY_BACKEND(hard_signals, loud_noise_just_after_the_preamble) {
    scene signal = bursts(APART, 0.3, 0);
    for (size_t i = 0; i < BURSTS; i++)
        amplify(&signal, i * APART + LENGTH, i * APART + LENGTH + 1 + 10 * i, 3000);
    expect_bursts((trial){backend}, &signal);
}

ON_EVERY_BACKEND(hard_signals, a_payload_like_the_preamble_after_it) {
    scene signal = bursts(APART, 0.1, 0);
    for (size_t i = 0; i < BURSTS; i++)
        scene_send(&signal, 1000 + i, 300, 4, (double)(i * APART + LENGTH), 1, 0);
    expect_bursts((trial){backend}, &signal);
}

/* Half of an on-off code's energy is its carrier, which every other such message has too. */
ON_EVERY_BACKEND(hard_signals, other_on_off_messages_and_bare_carriers) {
    scene signal = scene_create(111, BURSTS * APART, 1, 0.2);
    const scene_reference *code = scene_add_reference(&signal, LENGTH);
    for (size_t k = 0; k < LENGTH; k++)
        code->samples[k] = crealf(code->samples[k]) > 0;
    for (size_t i = 0; i < BURSTS; i++) {
        scene_plant(&signal, 0, code, i * APART, 1, 0);
        for (size_t k = 0; k < LENGTH; k++)
            signal.samples[i * APART + 1000 + k] += i % 2 || scene_below(&signal, 2);
    }
    expect_bursts((trial){backend}, &signal);
}

ON_EVERY_BACKEND(hard_signals, a_strong_short_code_between_bins_or_with_an_echo) {
    for (int echo = 0; echo < 2; echo++) {
        scene signal = scene_create(112, BURSTS * APART, 1, 0.01);
        const scene_reference *barker = scene_add_reference(&signal, 52);
        for (size_t k = 0; k < 52; k++)
            barker->samples[k] = "+++++--++-+-+"[k / 4] == '+' ? 1 : -1;
        for (size_t i = 0; i < BURSTS; i++) {
            scene_plant(&signal, 0, barker, i * APART, 1, (double)i / BURSTS / 52);
            scene_plant(&signal, 0, barker, i * APART + 3, 0.5 * I * echo, (double)i / BURSTS / 52);
        }
        expect_bursts((trial){backend, .lowest = -4e4, .highest = 4e4}, &signal);
    }
}

ON_EVERY_BACKEND(hard_signals, under_a_carrier_from_the_first_sample) {
    scene signal = scene_create(113, BURSTS * 4096, 1, 0.1);
    const scene_reference *code = scene_add_reference(&signal, 2048);
    for (size_t n = 0; n < signal.count; n++)
        signal.samples[n] += 3;
    for (size_t i = 0; i < BURSTS; i++)
        scene_plant(&signal, 0, code, i * 4096, 1, 0);
    expect_bursts((trial){backend}, &signal);
}

ON_EVERY_BACKEND(hard_signals, back_to_back) {
    for (int noisy = 0; noisy < 2; noisy++) {
        scene signal = bursts(LENGTH, 0.3 * noisy, 0);
        expect_bursts((trial){backend}, &signal);
    }
}

ON_EVERY_BACKEND(hard_signals, exact_zeros_after_a_loud_burst) {
    scene signal = bursts(APART, 0, 0);
    amplify(&signal, 0, signal.count, 1e3F);
    expect_bursts((trial){backend, .lowest = -4e3, .highest = 4e3}, &signal);
}

ON_EVERY_BACKEND(hard_signals, any_carrier_on_or_between_the_grid) {
    scene signal = bursts(APART, 0.3, 2e4);
    expect_bursts((trial){backend, .lowest = -2e4, .highest = 2e4}, &signal);
}

ON_EVERY_BACKEND(hard_signals, dc_30_db_over_the_signal) {
    for (int whole = 0; whole < 2; whole++) {
        scene signal = bursts(APART, 0.3, 0);
        for (size_t n = 0; n < signal.count; n++)
            signal.samples[n] = (signal.samples[n] + 25 - 20 * I) / 64;
        signal.samples[3000] = whole ? 0 : NAN;
        expect_bursts(
            (trial){backend, whole ? "ci16" : "cf32", .more = "remove_dc=true", .push = 1009},
            &signal);
    }
}

ON_EVERY_BACKEND(hard_signals, i_and_q_the_wrong_way_round) {
    scene signal = bursts(APART, 0.3, 0);
    for (size_t n = 0; n < signal.count; n++)
        signal.samples[n] = I * conjf(signal.samples[n]);
    expect_bursts((trial){backend, .more = "swap_iq=true"}, &signal);
}
