/* Sync words, found by their symbols and by the coherent search together. */
#include <math.h>
#include <stdio.h>

#include "tests/support/trial.h"
#include "tests/support/word_scene.h"

TestSuite(words, .timeout = PATIENCE);

enum { PACKETS = 21 };

static void expect_each_packet(const outcome *found, const scene *signal, size_t first) {
    size_t packet = first;
    cr_assert_eq(outcome_count(found, PEAKTAG_EVENT_PEAK), PACKETS - first, "%zu", found->count);
    for (const peaktag_event *event = found->events; event < found->events + found->count;
         event++) {
        if (event->kind != PEAKTAG_EVENT_PEAK)
            continue;
        cr_expect_float_eq((double)event->offset + event->fraction,
                           (double)scene_index(signal, word_place(packet)), WORD_SYMBOL / 8.0);
        cr_expect_float_eq(event->frequency, word_carrier(packet), 4e3, "%zu at %g Hz, score %g",
                           packet, event->frequency, event->score);
        cr_expect(event->has_errors && event->errors == packet % 2 && !event->inverted);
        cr_expect_eq(event->channel, packet % signal->channels);
        packet++;
    }
}

ON_EVERY_BACKEND(words, each_packet_is_tagged_once_at_any_strength) {
    for (int decades = 1; decades <= 4; decades++) {
        scene signal = word_scene(1, PACKETS, 1, 2 * pow(10, -decades));
        outcome found = trial_run(&(trial){backend, .more = WORD_ENTRY("")}, &signal);
        expect_each_packet(&found, &signal, 0);
        for (size_t i = 0; i < PACKETS; i += 6) /* these keep to the waveform */
            cr_expect_gt(found.events[i].score, 0.9);
        outcome_free(&found);
        scene_free(&signal);
    }
}

Test(words, the_coherent_search_alone_misses_other_deviations) {
    scene signal = word_scene(1, PACKETS, 1, 0.1);
    outcome found =
        trial_run(&(trial){"backend=cpu", .more = WORD_ENTRY("demodulate=false;")}, &signal);
    cr_expect(found.count >= PACKETS / 6 && found.count <= PACKETS / 3, "%zu", found.count);
    outcome_free(&found);
    scene_free(&signal);
}

ON_FAST_BACKENDS(words, the_events_are_the_same_however_the_samples_come) {
    const char *entries[] = {WORD_ENTRY(""), WORD_ENTRY("coherent=false;") " remove_dc=true"};
    for (size_t i = 0; i < 2; i++) {
        scene signal = word_scene(2, PACKETS, 2, 0.1);
        scene_add_gap(&signal, word_place(9) - 400, 1234);
        outcome whole = trial_run(&(trial){backend, .more = entries[i]}, &signal);
        expect_each_packet(&whole, &signal, 0);
        for (size_t push = 61; push < 5000; push *= 8) {
            outcome found = trial_run(
                &(trial){backend, .history = 1, .more = entries[i], .push = push, .paced = true},
                &signal);
            expect_same_events(&whole, &found, 1e-3);
            outcome_free(&found);
        }
        outcome_free(&whole);
        scene_free(&signal);
    }
}

/* Its channel is at 1/4096 of the rate, where a GPU transforms a job's blocks a few at a time. */
ON_FAST_BACKENDS(words, a_word_of_25_baud_is_found) {
    enum { SYMBOL = 40000, START = 3210987 };
    scene signal = scene_create(6, 6000000, 1, 1);
    double turns = 0;
    for (size_t n = 0; n < 32ULL * SYMBOL; n++) {
        turns += (0x1ACFFC1DU >> (31 - n / SYMBOL) & 1 ? 12.5 : -12.5) / RATE;
        signal.samples[START + n] += (float complex)cexp(2 * M_PI * I * turns);
    }
    outcome found = trial_run(
        &(trial){backend, .more =
                              "references=({name=\"slow\";waveform=\"sync-word\";hex=\"1acffc1d\";"
                              "modulation=\"fsk\";symbol_rate=25;deviation=12.5;coherent=false;})"},
        &signal);
    cr_assert_eq(found.count, 1);
    cr_expect_float_eq((double)found.events->offset, START, SYMBOL / 8.0);
    outcome_free(&found);
    scene_free(&signal);
}

/* The word is read at 1/16 of the rate, where the tone would lie in its band but for the filter. */
ON_FAST_BACKENDS(words, a_slow_word_is_read_beside_a_tone_60_db_stronger) {
    enum { SYMBOL = 625, APART = 100000, WORDS = 6 };
    scene signal = scene_create(8, (WORDS + 1ULL) * APART, 1, 1);
    for (size_t n = 0; n < signal.count; n++)
        signal.samples[n] +=
            (float complex)(1000 * cexp(2 * M_PI * I * (1 / 16.0 + 1.4e-3) * (double)n));
    for (size_t word = 0; word < WORDS; word++) {
        const uint32_t sent = 0x1ACFFC1DU ^ word % 2 << (word == 1 ? 31 : word == 3 ? 0 : 9);
        double turns = 0;
        for (size_t n = 0; n < 32ULL * SYMBOL; n++) {
            turns += (sent >> (31 - n / SYMBOL) & 1 ? 800 : -800) / RATE;
            signal.samples[(word + 1) * APART + n] += (float complex)cexp(2 * M_PI * I * turns);
        }
    }
    outcome found = trial_run(
        &(trial){backend, .more = "references=({waveform=\"sync-word\";hex=\"1acffc1d\";modulation="
                                  "\"fsk\";symbol_rate=1600;deviation=800;demodulate=false;})"},
        &signal);
    cr_assert_eq(found.count, WORDS);
    for (size_t word = 0; word < WORDS; word++)
        cr_expect(found.events[word].has_errors && found.events[word].errors == word % 2,
                  "word %zu has %u errors", word, found.events[word].errors);
    outcome_free(&found);
    scene_free(&signal);
}

/* Smoothed FSK at an index of 0.72 that never stops, with 20 dB for each symbol. */
static scene endless_payload(size_t symbols, size_t symbol) {
    scene signal = scene_create(9, symbols * symbol, 1, 0.1 * sqrt((double)symbol));
    double turns = 0, sent = 0, smoothed[2] = {0};
    for (size_t n = 0; n < signal.count; n++) {
        if (n % symbol == 0)
            sent = scene_uniform(&signal) < 0.5 ? 0.36 : -0.36;
        smoothed[0] += (sent - smoothed[0]) * 5 / (double)symbol;
        smoothed[1] += (smoothed[0] - smoothed[1]) * 5 / (double)symbol;
        turns += smoothed[1] / (double)symbol;
        signal.samples[n] += (float complex)cexp(2 * M_PI * I * turns);
    }
    return signal;
}

/* The word has an index of 1. */
static outcome search_for_fsk(scene *signal, const char *hex, size_t symbol) {
    const double rate = RATE / (double)symbol;
    char entry[800];
    (void)snprintf(entry, sizeof entry,
                   "references=({waveform=\"sync-word\";hex=\"%s\";modulation=\"fsk\";"
                   "symbol_rate=%.1f;deviation=%.1f;})",
                   hex, rate, rate / 2);
    return trial_run(
        &(trial){"backend=cpu", .lowest = -rate / 5, .highest = rate / 5, .more = entry}, signal);
}

/* Whitening makes the payload look like noise, and the word's tones lie on the edges of its band.
 * The first word is searched at the input's rate, and the second in a sub-band. */
Test(words, an_endless_payload_of_another_deviation_is_no_word) {
    for (size_t symbol = 10; symbol <= 80; symbol *= 8) {
        scene signal = endless_payload(100000, symbol);
        outcome found = search_for_fsk(&signal, "2dd4e9ca", symbol);
        cr_expect_eq(found.count, 0, "%zu at %zu samples a symbol", found.count, symbol);
        outcome_free(&found);
        scene_free(&signal);
    }
}

Test(words, a_long_word_stays_under_a_payload_whose_symbols_are_clear) {
    enum { DIGITS = 512, SYMBOL = 10, START = 200000 };
    scene signal = endless_payload(30000, SYMBOL);
    char hex[DIGITS + 1] = {0};
    double turns = 0;
    for (size_t digit = 0, n = START; digit < DIGITS; digit++) {
        const unsigned value = (unsigned)(16 * scene_uniform(&signal)) % 16;
        hex[digit] = "0123456789abcdef"[value];
        for (unsigned k = 0; k < 4 * SYMBOL; k++, n++) {
            signal.samples[n] += (float complex)(0.2 * cexp(2 * M_PI * I * turns));
            turns += (value >> (3 - k / SYMBOL) & 1 ? 0.5 : -0.5) / SYMBOL;
        }
    }
    outcome found = search_for_fsk(&signal, hex, SYMBOL);
    cr_assert_eq(found.count, 1);
    cr_expect_float_eq((double)found.events->offset, START, 2);
    cr_expect_gt(found.events->errors, DIGITS);
    outcome_free(&found);
    scene_free(&signal);
}

/* The RMS error of `frequency` for on-off words, over the symbol rate. A symbol has 20 dB.
 * Each pulse's phase is drawn from a range, in turns. */
static double carrier_error(const char *bits, size_t symbol, double phase_range) {
    enum { WORDS = 100, APART = 2000 };
    const double rate = RATE / (double)symbol, range = rate / 16;
    scene signal = scene_create(7, (WORDS + 1ULL) * APART, 1, 0.1 * sqrt((double)symbol));
    double carriers[WORDS], phase = 0, squares = 0;
    for (size_t word = 0; word < WORDS; word++) {
        carriers[word] = range * (2 * scene_uniform(&signal) - 1);
        for (size_t n = 0; bits[n / symbol]; n++) {
            if (bits[n / symbol] == '1')
                signal.samples[(word + 1) * APART + n] +=
                    (float complex)cexp(2 * M_PI * I * (phase + carriers[word] * (double)n / RATE));
            else
                phase = phase_range * scene_uniform(&signal);
        }
    }
    char entry[200];
    (void)snprintf(entry, sizeof entry,
                   "references=({waveform=\"sync-word\";bits=\"%s\";modulation=\"ook\";"
                   "symbol_rate=%.1f;coherent=false;})",
                   bits, rate);
    outcome found = trial_run(
        &(trial){"backend=cpu", .lowest = -range, .highest = range, .more = entry}, &signal);
    cr_assert_geq(found.count, WORDS * 9 / 10);
    for (const peaktag_event *each = found.events; each < found.events + found.count; each++)
        squares += pow(each->frequency - carriers[(each->offset + APART / 2) / APART - 1], 2);
    const double error = sqrt(squares / (double)found.count) / rate;
    outcome_free(&found);
    scene_free(&signal);
    return error;
}

#define MODE_S_PREAMBLE "1010000101000000"
#define REMOTE "10001110100011101110100010001110"

/* The Cramer-Rao bounds are 1.5e-3 and 3e-4. */
Test(words, pulses_of_one_phase_give_their_carrier_exactly) {
    cr_expect_lt(carrier_error(MODE_S_PREAMBLE, 1, 0), 2.5e-3);
    cr_expect_lt(carrier_error(REMOTE, 8, 0), 5e-4);
}

Test(words, pulses_with_new_phases_give_their_carrier_roughly) {
    cr_expect_lt(carrier_error(REMOTE, 8, 1), 0.03);
    cr_expect_lt(carrier_error(MODE_S_PREAMBLE, 2, 1), 0.08);
}

/* One word on the side lobe, at 0.43 of the symbol rate, would add 0.043. */
Test(words, a_side_lobe_is_not_taken_for_the_carrier) {
    cr_expect_lt(carrier_error(MODE_S_PREAMBLE, 1, 0.15), 0.03);
}

Test(words, only_pfa_searches_by_symbols) {
    scene signal = word_scene(3, PACKETS, 1, 0.1);
    const trial settings = {"backend=cpu", .threshold = 0.999, .more = WORD_ENTRY("")};
    outcome fixed = trial_run(&settings, &signal);
    cr_expect_eq(fixed.count, 0);
    peaktag *instance = trial_open(&settings, &signal);
    cr_assert_eq(peaktag_set(instance, "pfa=1e-9", NULL), PEAKTAG_OK);
    outcome found = trial_run_on(&settings, &signal, instance);
    expect_each_packet(&found, &signal, 0);
    peaktag_close(instance);
    outcome_free(&fixed);
    outcome_free(&found);
    scene_free(&signal);
}

Test(words, a_word_with_no_coherent_search_refuses_a_threshold) {
    scene signal = word_scene(3, 1, 1, 0.1);
    peaktag *instance =
        trial_open(&(trial){"backend=cpu", .more = WORD_ENTRY("coherent=false;")}, &signal);
    expect_error(peaktag_set(instance, "threshold=0.5", NULL), PEAKTAG_ERROR_SETTINGS,
                 "no coherent search");
    peaktag_close(instance);
    scene_free(&signal);
}

Test(words, a_word_that_is_removed_is_found_no_more) {
    scene signal = word_scene(4, PACKETS, 1, 0.1);
    signal.references->removed_at = word_place(5) - 100;
    outcome found =
        trial_run(&(trial){"backend=cpu", .more = WORD_ENTRY(""), .push = 700}, &signal);
    cr_expect_eq(found.count, 5, "%zu", found.count);
    outcome_free(&found);
    scene_free(&signal);
}

Test(words, noise_gives_a_short_word_no_more_often_than_pfa) {
    const double pfa = 1e-4;
    scene signal = scene_create(5, 1 << 21, 1, 1);
    outcome found =
        trial_run(&(trial){"backend=cpu", .pfa = pfa, .lowest = -1e5, .highest = 1e5,
                           .more = "references=({waveform=\"sync-word\";hex=\"556\";modulation="
                                   "\"ook\";symbol_rate=1e5;coherent=false;})"},
                  &signal);
    const double due = pfa * (double)signal.count;
    cr_expect(found.count > due / 50 && found.count < due / 2, "%zu for %.0f", found.count, due);
    outcome_free(&found);
    scene_free(&signal);
}
