/* Narrow references, lists of carriers and the whole band. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "tests/support/trial.h"

TestSuite(subbands, .timeout = 5 * PATIENCE);

/* A symbol rate of 15,625, whose band is 21 kHz wide. */
enum { SYMBOLS = 64, EACH = 64, LENGTH = SYMBOLS * EACH, APART = 5 * LENGTH + 77 };

#define CARRIERS "carriers=[-3e5,-1e5,2.5e5] frequency.min=-2e3 frequency.max=2e3"
static const double carriers[] = {-3e5, -1e5, 2.5e5};

/* The amplitude for that SNR after correlation, in noise of unit power. */
static double amplitude_for(double snr_db) {
    return pow(10, snr_db / 20) / sqrt(LENGTH);
}

static scene narrow_scene(uint64_t seed, size_t rounds, uint32_t channels) {
    scene signal = scene_create(seed, (rounds + 1) * APART, channels, 1);
    scene_add_shaped(&signal, SYMBOLS, EACH);
    return signal;
}

static size_t place_of(size_t round, size_t carrier) {
    return (round + 1) * APART - LENGTH - 900 + 300 * carrier;
}

/* In each round, every carrier sends at nearly the same moment, and each is 10 dB over the last. */
static scene three_senders(uint64_t seed, size_t rounds, uint32_t channels) {
    scene signal = narrow_scene(seed, rounds, channels);
    for (size_t round = 0; round < rounds; round++)
        for (size_t i = 0; i < 3; i++)
            scene_plant(&signal, round % channels, signal.references, place_of(round, i),
                        amplitude_for(40 + 10.0 * (double)((i + round) % 3)),
                        (carriers[i] + 700) / RATE);
    return signal;
}

static void expect_senders(const outcome *found, size_t first_round, size_t rounds,
                           uint32_t channels) {
    cr_assert_eq(found->count, 3 * (rounds - first_round), "%zu events", found->count);
    for (size_t i = 0; i < found->count; i++) {
        const peaktag_event *event = &found->events[i];
        const size_t round = first_round + i / 3;
        cr_expect_leq(llabs((int64_t)(event->offset - place_of(round, i % 3))), 3, "event %zu", i);
        cr_expect_float_eq(event->frequency, carriers[i % 3] + 700, 10);
        cr_expect(event->channel == round % channels && event->stronger == 0);
    }
}

static bool plan_has(peaktag *instance, const char *words) {
    char plan[8192];
    peaktag_describe(instance, plan, sizeof plan);
    return strstr(plan, words);
}

ON_EVERY_BACKEND(subbands, senders_on_several_carriers_do_not_hide_each_other) {
    const char *const ways[] = {
        CARRIERS,
        CARRIERS " overlap=3",
        CARRIERS " spacing=15000",
        CARRIERS " threshold=0.006",
        CARRIERS " threshold=0.006 scores=true",
        CARRIERS " remove_dc=true margins=true",
        "carriers.first=-3e5 carriers.step=5e4 carriers.count=12 frequency.max=1e3"};
    scene signal = three_senders(1, 4, 2);
    for (size_t i = 0; i < sizeof ways / sizeof *ways; i++) {
        outcome found = trial_run(&(trial){backend, .more = ways[i]}, &signal);
        cr_assert_eq(found.count, 12, "%zu events with %s", found.count, ways[i]);
        expect_senders(&found, 0, 4, 2);
        outcome_free(&found);
    }
    scene_free(&signal);
}

ON_FAST_BACKENDS(subbands, nor_anywhere_in_the_band) {
    scene signal = three_senders(2, 3, 1);
    outcome found = trial_run(&(trial){backend, .more = "frequency=all"}, &signal);
    expect_senders(&found, 0, 3, 1);
    outcome_free(&found);
    found = trial_run(&(trial){backend, .lowest = -3.1e5, .highest = 3.1e5}, &signal);
    expect_senders(&found, 0, 3, 1);
    outcome_free(&found);
    scene_free(&signal);
}

/* The carriers' ranges meet at 1 kHz, or overlap about it. */
ON_FAST_BACKENDS(subbands, a_signal_between_two_carriers_is_tagged_once) {
    enum { ROUNDS = 9 };
    const char *const ways[] = {"", "overlap=4", "threshold=0.1", "scores=true"};
    scene signal = narrow_scene(3, ROUNDS, 1);
    for (size_t round = 0; round < ROUNDS; round++)
        scene_plant(&signal, 0, signal.references, place_of(round, 0), amplitude_for(45),
                    (800 + 50.0 * (double)round) / RATE);
    for (size_t i = 0; i < 2 * sizeof ways / sizeof *ways; i++) {
        char more[100];
        (void)snprintf(more, sizeof more, "carriers=0,2000 %s", ways[i / 2]);
        outcome found = trial_run(&(trial){backend, .lowest = i % 2 ? -1500 : -1000,
                                           .highest = i % 2 ? 1500 : 1000, .more = more},
                                  &signal);
        cr_assert_eq(found.count, ROUNDS, "%zu events with %s", found.count, more);
        for (size_t round = 0; round < ROUNDS; round++)
            cr_expect_float_eq(found.events[round].frequency, 800 + 50.0 * (double)round, 5);
        outcome_free(&found);
    }
    scene_free(&signal);
}

/* The neighbour sends the reference too, three symbol rates away, between other symbols. */
ON_FAST_BACKENDS(subbands, a_neighbour_60_db_stronger_neither_hides_a_burst_nor_leaks_in) {
    enum { ROUNDS = 10 };
    scene signal = narrow_scene(4, ROUNDS, 1);
    for (size_t round = 0; round < ROUNDS; round++) {
        scene_send(&signal, 0, 2 * SYMBOLS, EACH, (double)place_of(round, 1), amplitude_for(85),
                   47e3 / RATE);
        if (round % 2)
            scene_plant(&signal, 0, signal.references, place_of(round, 0), amplitude_for(25), 0);
    }
    outcome found = trial_run(&(trial){backend, .more = "carriers=0,47e3"}, &signal);
    size_t weak = 0;
    for (const peaktag_event *each = found.events; each < found.events + found.count; each++)
        weak += fabs(each->frequency) < 100 && each->offset / APART % 2;
    cr_expect(weak == ROUNDS / 2 && found.count == ROUNDS + weak, "%zu among %zu", weak,
              found.count);
    outcome_free(&found);
    scene_free(&signal);
}

/* Square pulses put the word's own edges at each multiple of the bit rate. */
ON_FAST_BACKENDS(subbands, a_strong_keyed_word_is_not_found_again_in_its_own_skirts) {
    enum { ROUNDS = 4, BITS = 32 };
    for (int level = 0; level > -2; level--) {
        scene signal = narrow_scene(5, ROUNDS, 1);
        for (size_t k = 0; k < LENGTH; k++)
            signal.references->samples[k] =
                0x1ACFFC1DU >> (k * BITS / LENGTH) & 1 ? 1 : (float)level;
        for (size_t round = 0; round < ROUNDS; round++)
            scene_plant(&signal, 0, signal.references, place_of(round, 0),
                        amplitude_for(55 + 8.0 * (double)round), 0.011);
        outcome found = trial_run(&(trial){backend, .lowest = -3e5, .highest = 3e5}, &signal);
        cr_expect_eq(found.count, ROUNDS, "%zu events", found.count);
        outcome_free(&found);
        scene_free(&signal);
    }
}

/* The full rate is the measure: `scores` keeps the search there. */
ON_FAST_BACKENDS(subbands, the_estimates_are_those_of_the_full_rate) {
    enum { ROUNDS = 12 };
    scene signal = narrow_scene(6, ROUNDS, 1);
    for (size_t round = 0; round < ROUNDS; round++)
        scene_send(&signal, 0, SYMBOLS, EACH, (double)place_of(round, 0) + 0.37 * (double)round,
                   amplitude_for(60) * cexp(I * (double)round),
                   (123456 + 40.0 * (double)round) / RATE);
    trial settings = {backend, .lowest = 123e3, .highest = 124e3};
    peaktag *instance = trial_open(&settings, &signal);
    cr_assert(plan_has(instance, "at 1/16 of the rate"));
    outcome found = trial_run_on(&settings, &signal, instance);
    settings.scores = true;
    outcome due = trial_run(&settings, &signal);
    cr_assert(found.count == ROUNDS && due.count == ROUNDS);
    for (size_t i = 0; i < ROUNDS; i++) {
        const peaktag_event *a = &found.events[i], *b = &due.events[i];
        const double later = (double)(int64_t)(a->offset - b->offset);
        cr_expect_float_eq(later + a->fraction, b->fraction, 0.1);
        cr_expect_float_eq(a->frequency, b->frequency, 0.5);
        cr_expect_float_eq(a->score, b->score, 1e-3);
        cr_expect_float_eq(a->gain / b->gain, 1, 0.003);
        cr_expect_lt(
            fabs(remainder(a->phase - b->phase - 2 * M_PI * later * b->frequency / RATE, 2 * M_PI)),
            0.01);
        cr_expect_float_eq(a->band_centre, a->frequency, 1e3);
        cr_expect_float_eq(a->bandwidth, 0.93 * RATE / EACH, 1.5e3);
    }
    peaktag_close(instance);
    outcome_free(&found);
    outcome_free(&due);
    scene_free(&signal);
}

/* Half of these bursts pass, at the edge of the range. 0.2 dB would lose 6% of all of them. */
ON_FAST_BACKENDS(subbands, sensitivity_is_that_of_the_full_rate) {
    enum { ROUNDS = 300 };
    scene signal = narrow_scene(7, ROUNDS, 1);
    for (size_t round = 0; round < ROUNDS; round++)
        scene_plant(&signal, 0, signal.references, place_of(round, 0), amplitude_for(13.5),
                    1e3 / RATE);
    trial settings = {backend, .lowest = -1e3, .highest = 1e3};
    outcome found = trial_run(&settings, &signal);
    settings.scores = true;
    outcome due = trial_run(&settings, &signal);
    cr_assert(due.count > ROUNDS / 4 && due.count < 3 * ROUNDS / 4, "%zu pass", due.count);
    cr_expect_geq(found.count + ROUNDS * 6 / 100, due.count, "%zu against %zu", found.count,
                  due.count);
    outcome_free(&found);
    outcome_free(&due);
    scene_free(&signal);
}

ON_FAST_BACKENDS(subbands, pfa_is_for_each_of_the_inputs_samples) {
    const char *const ways[] = {"", CARRIERS, "frequency.min=-5e4 frequency.max=5e4"};
    const double pfa = 2e-5;
    scene signal = narrow_scene(8, 150, 1);
    const double due = pfa * (double)signal.count;
    for (size_t i = 0; i < 2 * sizeof ways / sizeof *ways; i++) {
        outcome found = trial_run(
            &(trial){backend, i < 3 ? "cf32" : "rf32", .pfa = pfa, .more = ways[i % 3]}, &signal);
        cr_expect(found.count > due / 20 && found.count < 2 * due, "%zu for %.0f in way %zu",
                  found.count, due, i);
        outcome_free(&found);
    }
    scene_free(&signal);
}

/* Clicks 35 dB over the noise fill 1% of the time, and would raise a sub-band's noise by 15 dB. */
ON_FAST_BACKENDS(subbands, impulses_are_blanked_before_they_are_spread) {
    enum { ROUNDS = 20 };
    scene signal = narrow_scene(9, ROUNDS, 1);
    for (size_t n = 0; n + 500 < signal.count; n += 1 + scene_below(&signal, 1000))
        for (size_t k = 0; k < 5; k++)
            signal.samples[n + k] += (float complex)(56 * scene_gaussian(&signal));
    for (size_t round = 0; round < ROUNDS; round++)
        scene_plant(&signal, 0, signal.references, place_of(round, 0), amplitude_for(21), 0);
    outcome found = trial_run(&(trial){backend}, &signal);
    cr_expect_eq(found.count, ROUNDS, "%zu events", found.count);
    outcome_free(&found);
    scene_free(&signal);
}

ON_FAST_BACKENDS(subbands, a_real_signal_is_not_tagged_again_as_its_mirror_image) {
    scene signal = narrow_scene(10, 2, 1);
    for (size_t k = 0; k < LENGTH; k++)
        signal.references->samples[k] = crealf(signal.references->samples[k]);
    scene_plant(&signal, 0, signal.references, APART, amplitude_for(45), 0.11);
    const trial ways[] = {{backend, "rf32", .more = "frequency=all"},
                          {backend, "rf32", .lowest = -1.2e5, .highest = 1.2e5}};
    for (size_t i = 0; i < 2; i++) {
        outcome found = trial_run(&ways[i], &signal);
        cr_assert_eq(found.count, 1, "%zu events", found.count);
        cr_expect_float_eq(i ? fabs(found.events->frequency) : found.events->frequency, 1.1e5, 10);
        outcome_free(&found);
    }
    scene_free(&signal);
}

/* The stretches begin at no multiple of D, one is too short to search, and one is a bare burst. A
 * paced run also checks the tag delay. */
ON_FAST_BACKENDS(subbands, the_events_do_not_depend_on_the_pushes) {
    enum { ROUNDS = 24 };
    scene signal = three_senders(11, ROUNDS, 1);
    scene_add_gap(&signal, 3 * APART + 5, 1001);
    scene_add_gap(&signal, 3 * APART + 205, 7);
    scene_add_gap(&signal, place_of(5, 0), 3);
    scene_add_gap(&signal, place_of(5, 0) + LENGTH, 0);
    signal.samples[APART + 9] = signal.samples[9 * APART] = NAN;
    outcome whole = trial_run(&(trial){"backend=cpu", .more = CARRIERS}, &signal);
    cr_assert_eq(outcome_count(&whole, PEAKTAG_EVENT_PEAK), 3 * ROUNDS - 2);
    outcome_peak_at(&whole, scene_index(&signal, place_of(5, 0)));
    for (size_t push = 777; push < 100000; push *= 9) {
        outcome paced =
            trial_run(&(trial){backend, .more = CARRIERS, .push = push, .paced = true}, &signal);
        expect_same_events(&whole, &paced, 1e-4);
        cr_expect_eq(paced.info.non_finite, 2);
        outcome_free(&paced);
    }
    outcome_free(&whole);
    scene_free(&signal);
}

/* The stream goes round the sub-bands' ring, and round its own. */
ON_FAST_BACKENDS(subbands, a_reference_is_added_replaced_and_removed_on_every_carrier) {
    enum { ROUNDS = 60 };
    for (int at_full_rate = 0; at_full_rate < 2; at_full_rate++) {
        scene signal = three_senders(12, ROUNDS, 1);
        signal.references->added_at = 2ULL * APART;
        signal.references->removed_at = (ROUNDS - 3ULL) * APART;
        scene_add_shaped(&signal, SYMBOLS, EACH);
        const scene_reference first = signal.references[0];
        signal.references[0] = signal.references[1];
        signal.references[1] = first;
        const trial settings = {backend, .scores = at_full_rate, .more = CARRIERS};
        outcome found = trial_run(&settings, &signal);
        expect_senders(&found, 2, ROUNDS - 3, 1);
        cr_expect_eq(found.info.references, 1);
        outcome_free(&found);
        scene_free(&signal);
    }
}

ON_FAST_BACKENDS(subbands, a_look_back_a_new_threshold_and_a_reset_cover_every_carrier) {
    scene signal = three_senders(13, 3, 1);
    const trial settings = {backend, .more = CARRIERS};
    peaktag *instance = trial_open(&settings, &signal);
    outcome found = trial_run_on(&settings, &signal, instance);
    peaktag_event events[10];
    const peaktag_reference late = {sizeof late, "late", (const float *)signal.references->samples,
                                    LENGTH};
    peaktag_lookback asked = {sizeof asked, &late, .events = events, .max_events = 10,
                              .event_size = sizeof *events};
    cr_assert_eq(peaktag_look_back(instance, &asked), PEAKTAG_OK, "%s", peaktag_last_error());
    expect_senders(&(outcome){events, asked.event_count}, 0, 3, 1);
    outcome_free(&found);

    /* Only the strongest of each round has most of the input's power. */
    cr_assert(peaktag_set(instance, "threshold=0.5", NULL) == PEAKTAG_OK &&
              peaktag_reset(instance) == PEAKTAG_OK);
    found = trial_run_on(&settings, &signal, instance);
    cr_assert_eq(found.count, 3, "%zu events", found.count);
    for (size_t round = 0; round < 3; round++)
        cr_expect_gt(outcome_peak_at(&found, place_of(round, 2 - round))->score, 0.5);
    outcome_free(&found);
    peaktag_close(instance);
    scene_free(&signal);
}

ON_FAST_BACKENDS(subbands, a_dwell_and_the_best_lag_are_found_on_each_carrier) {
    enum { PERIOD = 500, PERIODS = 10 };
    const char *more = "carriers=-4e5,2e5 frequency.min=-1e3 frequency.max=1e3";
    scene signal = scene_create(14, (PERIODS + 1ULL) * PERIOD, 1, 1);
    const scene_reference *code = scene_add_shaped(&signal, PERIOD / 4, 4);
    for (size_t place = 0; place < signal.count; place += PERIOD) {
        scene_plant(&signal, 0, code, place + 10, 0.5, -0.4);
        scene_plant(&signal, 0, code, place + 20, 0.3, 0.2);
    }
    outcome found = trial_run(
        &(trial){backend, .period_samples = PERIOD, .periods = PERIODS, .more = more}, &signal);
    cr_assert_eq(found.count, 2, "%zu events", found.count);
    cr_expect_float_eq(outcome_peak_at(&found, 10)->frequency, -4e5, 100);
    cr_expect_float_eq(outcome_peak_at(&found, 20)->frequency, 2e5, 100);
    outcome_free(&found);
    found = trial_run(&(trial){backend, .best = true, .more = more}, &signal);
    const peaktag_event *last = found.events + found.count - 2;
    cr_expect(last[0].offset % PERIOD == 10 && last[1].offset % PERIOD == 20);
    outcome_free(&found);
    scene_free(&signal);
}
