/* The decision on words whose residual is hard to judge: in payloads, fades and changing noise. */
#include <math.h>

#include "tests/support/trial.h"

TestSuite(residual, .timeout = 5 * PATIENCE);

/* The windows before such a lag have nearly all of their power outside the band. */
ON_FAST_BACKENDS(residual, pfa_holds_in_the_noise_after_a_packet_outside_the_band) {
    enum { APART = 3000, COUNT = 300 * APART, REFERENCES = 16 };
    const double pfa = 3e-6;
    scene signal = scene_create(10, COUNT, 1, 1);
    for (size_t i = 0; i < REFERENCES; i++)
        scene_add_shaped(&signal, 64, 4);
    for (size_t place = 0; place < COUNT; place += APART)
        scene_send(&signal, 100 + place, 150, 4, (double)place + 50, 10, 0.35);
    outcome found = trial_run(&(trial){backend, .pfa = pfa}, &signal);
    cr_expect_leq(found.count, 2 * pfa * COUNT * REFERENCES, "%zu peaks", found.count);
    outcome_free(&found);
    scene_free(&signal);
}

enum { WORD = 320, WORDS = 20, WORDS_APART = 9001 };

static size_t word_place(size_t number) {
    return (number + 1) * WORDS_APART;
}

/* An on-off word at 10 samples a bit, in noise of unit power. */
static scene on_off_words(double gain) {
    scene signal = scene_create(11, word_place(WORDS), 1, 1);
    const scene_reference *word = scene_add_on_off(&signal, 0x930B51DE, 10);
    for (size_t i = 0; i < WORDS; i++)
        scene_plant(&signal, 0, word, word_place(i), gain, 0);
    return signal;
}

/* Exactly one event within two samples of each word. */
static void expect_words(trial settings, scene *signal) {
    outcome found = trial_run(&settings, signal);
    cr_assert_eq(found.count, WORDS, "%zu events", found.count);
    for (size_t i = 0; i < WORDS; i++)
        cr_expect_leq(llabs((int64_t)(found.events[i].offset - word_place(i))), 2);
    outcome_free(&found);
    scene_free(signal);
}

/* The words are at 24 dB after correlation. */
ON_FAST_BACKENDS(residual, a_word_is_found_after_a_loud_packet_a_squelch_or_a_step_of_gain) {
    scene signal = on_off_words(1.25);
    for (size_t i = 0; i < WORDS; i++)
        for (size_t n = word_place(i) - 4280; n < word_place(i) - 1280; n += 10)
            for (size_t k = 0, is_on = scene_below(&signal, 2); k < 10; k++)
                signal.samples[n + k] += 5.0F * (float)is_on;
    expect_words((trial){backend}, &signal);
    for (int tenths = 0; tenths < 6; tenths += 3) {
        signal = on_off_words(1.25);
        for (size_t n = 0; n < signal.count; n++)
            signal.samples[n] *= (n + WORD / 2) % WORDS_APART < 800 ? 1 : 0.1F * (float)tenths;
        expect_words((trial){backend}, &signal);
    }
}

/* Manchester words at 26 dB after correlation. Their band leaves under a third of the spectrum. */
static scene manchester_words(void) {
    enum { HALF = 4, LENGTH = 32 * 2 * HALF };
    scene signal = scene_create(20, word_place(WORDS), 1, 1);
    const scene_reference *word = scene_add_reference(&signal, LENGTH);
    for (size_t k = 0; k < LENGTH; k++)
        word->samples[k] = (0x1ACFFC1DU >> (31 - k / HALF / 2) ^ k / HALF) & 1;
    for (size_t i = 0; i < WORDS; i++)
        scene_plant(&signal, 0, word, word_place(i), 20 / sqrt(LENGTH / 2.0), 0);
    return signal;
}

/* The noise comes with each word: from a step of gain, or from rounding to a few levels. */
ON_FAST_BACKENDS(residual, a_wide_word_is_found_in_noise_that_has_just_risen) {
    scene signal = manchester_words();
    for (size_t n = 0; n < signal.count; n++)
        signal.samples[n] *= (n + WORD / 2) % WORDS_APART < 800 ? 1 : 0.3F;
    expect_words((trial){backend}, &signal);
    signal = manchester_words();
    float *parts = (float *)signal.samples;
    for (size_t n = 0; n < 2 * signal.count; n++)
        parts[n] = roundf(0.4F * parts[n]);
    expect_words((trial){backend}, &signal);
}

/* Three bits in 32 are wrong, at 60 dB. */
ON_FAST_BACKENDS(residual, one_with_wrong_bits_is_not) {
    scene signal = manchester_words();
    const scene_reference *word = signal.references;
    for (size_t i = 0; i < WORDS; i++)
        for (size_t k = 0; k < word->length; k++)
            signal.samples[word_place(i) + k] +=
                100 * (0x10008008U >> k / 8 & 1 ? 1 - word->samples[k] : word->samples[k]);
    expect_train_in(backend, &signal, 0, 0, 0, 0);
}

ON_FAST_BACKENDS(residual, a_strong_word_does_not_ring_in_the_notch_of_a_dc_spike) {
    scene signal = on_off_words(100);
    for (size_t n = 0; n < signal.count; n++)
        signal.samples[n] += 1;
    expect_words((trial){backend}, &signal);
    signal = on_off_words(10);
    expect_words((trial){backend, .more = "remove_dc=true"}, &signal);
}

/* Its nearest lags score 0.4, which is under the threshold of 32 samples in white noise. */
ON_FAST_BACKENDS(residual, a_short_code_is_found_half_a_sample_late) {
    enum { CHIPS = 32, SPREAD = 64 };
    scene signal = scene_create(12, word_place(WORDS), 1, 0.03);
    const scene_reference *code = scene_add_reference(&signal, CHIPS);
    for (size_t k = 0; k < CHIPS; k++)
        code->samples[k] = 0x1ACFFC1DU >> (31 - k) & 1 ? 1 : -1;
    for (size_t i = 0; i < WORDS; i++)
        for (int tap = 1 - SPREAD; tap <= SPREAD; tap++)
            scene_plant(&signal, 0, code, word_place(i) + (size_t)tap,
                        sin(M_PI * (tap - 0.5)) / (M_PI * (tap - 0.5)), 0);
    expect_words((trial){backend}, &signal);
}

/* The chirp spans 5% of the rate, and both it and the spike are 20 dB over the noise. */
ON_FAST_BACKENDS(residual, a_slow_chirp_is_found_on_a_dc_spike) {
    enum { LENGTH = 256 };
    scene signal = scene_create(13, word_place(WORDS), 1, 1);
    const scene_reference *chirp = scene_add_reference(&signal, LENGTH);
    for (size_t k = 0; k < LENGTH; k++)
        chirp->samples[k] =
            (float complex)cexp(I * M_PI * 0.05 * pow((double)k - LENGTH / 2.0, 2) / LENGTH);
    for (size_t i = 0; i < WORDS; i++)
        scene_plant(&signal, 0, chirp, word_place(i), 10, 0);
    for (size_t n = 0; n < signal.count; n++)
        signal.samples[n] += 10;
    expect_words((trial){backend}, &signal);
}

/* The reference is two lines, and most of a payload's power lies between them. */
ON_FAST_BACKENDS(residual, payloads_rarely_pass_for_an_alternating_preamble) {
    enum { EACH = 4, PREAMBLE = 32 * EACH, PACKET = 532 * EACH, APART = 5000, PACKETS = 100 };
    scene signal = scene_create(14, (size_t)(PACKETS + 1) * APART, 1, 0.1);
    const scene_reference *preamble = scene_add_reference(&signal, PREAMBLE);
    for (size_t k = 0; k < PREAMBLE; k++)
        preamble->samples[k] = k / EACH % 2 ? 1 : -1;
    for (size_t place = APART; place < signal.count; place += APART) {
        scene_plant(&signal, 0, preamble, place, 1, 0);
        for (size_t n = place + PREAMBLE; n < place + PACKET; n += EACH)
            for (size_t k = 0, bit = scene_below(&signal, 2); k < EACH; k++)
                signal.samples[n + k] += bit ? 1 : -1;
    }
    outcome found = trial_run(&(trial){backend}, &signal);
    cr_expect(found.count >= PACKETS && found.count <= PACKETS + PACKETS / 20, "%zu events",
              found.count);
    outcome_free(&found);
    scene_free(&signal);
}

/* Pulse-position messages at 18 to 24 dB after correlation, of which one in five is the reference.
 * The others' carrier alone passes the threshold. At 18 dB, noise makes a few of them into copies.
 */
ON_FAST_BACKENDS(residual, weak_on_off_payloads_do_not_pass_by_their_carrier) {
    enum { CHIPS = 240, MESSAGES = 500, APART = 3001 };
    scene signal = scene_create(15, (size_t)(MESSAGES + 1) * APART, 1, 1);
    const scene_reference *code = scene_add_reference(&signal, CHIPS);
    for (size_t k = 0; k < CHIPS; k++)
        code->samples[k] = k % 2 ? 1 - code->samples[k - 1] : crealf(code->samples[k]) > 0;
    for (size_t i = 1; i <= MESSAGES; i++) {
        const double gain = pow(10, (18 + (double)(i % 7)) / 20) / sqrt(CHIPS / 2.0);
        for (size_t k = 0; k < CHIPS; k += 2) {
            const size_t on = k + (i % 5 ? scene_below(&signal, 2) : code->samples[k] == 0);
            signal.samples[i * APART + on] += (float)gain;
        }
    }
    outcome found = trial_run(&(trial){backend}, &signal);
    size_t copies = 0;
    for (const peaktag_event *each = found.events; each < found.events + found.count; each++)
        copies += each->offset % (5ULL * APART) == 0;
    cr_expect_geq(copies, MESSAGES / 5 - 1);
    cr_expect_leq(found.count - copies, MESSAGES / 25, "%zu others", found.count - copies);
    outcome_free(&found);
    scene_free(&signal);
}

/* Packets at 17 dB after correlation, with 100 bits after the word. A few of their payloads'
 * nearest matches cannot be told from words, but most have a carrier in the word's gaps. */
static void check_weak_on_off_packets(trial settings, double carrier, double snr_db) {
    enum { EACH = 4, LENGTH = 32 * EACH, PACKET = 132 * EACH, APART = 3001, PACKETS = 1000 };
    scene signal = scene_create(18, (PACKETS + 1ULL) * APART, 1, 1);
    const scene_reference *word = scene_add_reference(&signal, LENGTH);
    for (size_t k = 0; k < LENGTH; k++)
        word->samples[k] = (float complex)((0x930B51DEU >> (31 - k / EACH) & 1) *
                                           cexp(2 * M_PI * I * carrier * (double)k));
    const double gain = pow(10, snr_db / 20) / sqrt(LENGTH / 2.0);
    for (size_t place = APART; place < signal.count; place += APART) {
        scene_plant(&signal, 0, word, place, gain * cexp(2 * M_PI * I * carrier * (double)place),
                    0);
        for (size_t n = place + LENGTH; n < place + PACKET; n += EACH)
            for (size_t k = 0, is_on = scene_below(&signal, 2); k < EACH; k++)
                signal.samples[n + k] += (float complex)(
                    gain * (double)is_on * cexp(2 * M_PI * I * carrier * (double)(n + k)));
    }
    outcome found = trial_run(&settings, &signal);
    size_t words = 0;
    for (const peaktag_event *each = found.events; each < found.events + found.count; each++)
        words += (each->offset + EACH) % APART <= 2ULL * EACH;
    cr_expect_geq(words, PACKETS - PACKETS / 25, "%zu words", words);
    cr_expect_leq(found.count - words, PACKETS / 6, "%zu others", found.count - words);
    outcome_free(&found);
    scene_free(&signal);
}

ON_FAST_BACKENDS(residual, a_weak_match_whose_carrier_goes_on_in_its_gaps_is_no_word) {
    check_weak_on_off_packets((trial){backend}, 0, 17);
}

/* Taking the real part costs 3 dB, so these are at 19. */
ON_FAST_BACKENDS(residual, nor_is_it_on_a_subcarrier_in_real_samples) {
    check_weak_on_off_packets((trial){backend, .format = "rf32"}, 0.23, 22);
}

/* Its mirror image overlaps its band. Every other word has an echo, and each level has ten. */
ON_FAST_BACKENDS(residual, an_on_off_word_on_a_low_subcarrier_is_found_at_any_strength) {
    enum { EACH = 4, LENGTH = 32 * EACH, APART = 3001, LEVELS = 10, PACKETS = 10 * LEVELS };
    scene signal = scene_create(19, (PACKETS + 1ULL) * APART, 1, 1);
    const scene_reference *word = scene_add_reference(&signal, LENGTH);
    for (size_t k = 0; k < LENGTH; k++)
        word->samples[k] = (float complex)((0x930B51DEU >> (31 - k / EACH) & 1) *
                                           cexp(2 * M_PI * I * 0.1 * (double)k));
    for (size_t i = 0; i < PACKETS; i++) {
        const size_t snr_db = 28 + 4 * (i / 10);
        const double complex gain = pow(10, (double)snr_db / 20) / sqrt(LENGTH / 4.0) *
                                    cexp(7 * I * scene_uniform(&signal));
        scene_plant(&signal, 0, word, (i + 1) * APART, gain, 0);
        if (i % 2)
            scene_plant(&signal, 0, word, (i + 1) * APART + 10,
                        0.6 * gain * cexp(7 * I * scene_uniform(&signal)), 0);
    }
    outcome found = trial_run(&(trial){backend, .format = "rf32"}, &signal);
    cr_assert_eq(found.count, PACKETS, "%zu events", found.count);
    for (size_t i = 0; i < PACKETS; i++)
        cr_expect_leq(llabs((int64_t)(found.events[i].offset - (i + 1) * APART)), EACH);
    outcome_free(&found);
    scene_free(&signal);
}

/* Far from its carrier, an on-off word has only its pulses' edges, and a line of its clock. */
ON_FAST_BACKENDS(residual, the_edges_of_a_word_on_a_line_of_its_clock_rarely_pass) {
    static const float high_pass[] = {-1, -1, -1, 2, 2, 2, -1, -1, -1};
    scene signal = on_off_words(0);
    for (size_t i = 0; i < WORDS; i++) {
        for (size_t tap = 0; tap < 9; tap++)
            scene_plant(&signal, 0, signal.references, word_place(i) + tap - 4, 2 * high_pass[tap],
                        0);
        for (size_t k = 0; k < WORD; k++)
            signal.samples[word_place(i) + k] += 3;
    }
    outcome found = trial_run(&(trial){backend}, &signal);
    cr_expect_leq(found.count, WORDS / 10, "%zu events", found.count);
    outcome_free(&found);
    scene_free(&signal);
}

/* A fade leaves a residual on the word's own carrier, which is no noise. */
ON_FAST_BACKENDS(residual, an_on_off_word_is_found_in_a_fade) {
    scene signal = on_off_words(0);
    for (size_t i = 0; i < WORDS; i++)
        for (size_t k = 0; k < WORD; k++)
            signal.samples[word_place(i) + k] +=
                signal.references->samples[k] *
                (float)(4 + 2.8 * sin(2 * M_PI * ((double)k / WORD + (double)i / WORDS)));
    expect_words((trial){backend}, &signal);
}

/* Packets fill 4/5 of the time, at 40 dB after correlation. Each begins with the word. */
static scene long_on_off_packets(void) {
    enum { EACH = 20, LENGTH = 32 * EACH, PACKET = 360 * EACH };
    scene signal = scene_create(21, word_place(WORDS), 1, 0);
    const scene_reference *word = scene_add_on_off(&signal, 0x1ACFFC1D, EACH);
    for (size_t i = 0; i < WORDS; i++) {
        scene_plant(&signal, 0, word, word_place(i), 5, 0);
        for (size_t n = word_place(i) + LENGTH; n < word_place(i) + PACKET; n += EACH)
            for (size_t k = 0, is_on = scene_below(&signal, 2); k < EACH; k++)
                signal.samples[n + k] = 5.0F * (float)is_on;
    }
    return signal;
}

ON_FAST_BACKENDS(residual, so_is_one_on_a_busy_channel_with_a_step_of_gain_or_an_echo) {
    scene signal = long_on_off_packets();
    for (size_t i = 0; i < WORDS; i++)
        for (size_t k = 0; k < 200 + 10 * i; k++)
            signal.samples[word_place(i) + k] *= 0.4F;
    scene_add_noise(&signal, 1);
    expect_words((trial){backend}, &signal);
    signal = long_on_off_packets();
    for (size_t n = signal.count - 1; n >= 130; n--)
        signal.samples[n] += 0.6F * I * signal.samples[n - 130];
    scene_add_noise(&signal, 1);
    expect_words((trial){backend}, &signal);
}

/* Eight gains would make a word of eight bits out of almost any slow symbols. */
ON_FAST_BACKENDS(residual, slow_symbols_on_a_busy_channel_do_not_pass_for_a_short_word) {
    enum { EACH = 50, SYMBOL = 100, PACKET = 30 * SYMBOL, APART = 4000, PACKETS = 300 };
    scene signal = scene_create(22, (size_t)PACKETS * APART, 1, 1);
    const scene_reference *word = scene_add_reference(&signal, 8ULL * EACH);
    for (size_t k = 0; k < word->length; k++)
        word->samples[k] = (float)(0xB7U >> (7 - k / EACH) & 1);
    for (size_t place = 0; place < signal.count; place += APART)
        for (size_t n = place; n < place + PACKET; n += SYMBOL)
            for (size_t k = 0, turns = scene_below(&signal, 4); k < SYMBOL; k++)
                signal.samples[n + k] += (float complex)(5 * cexp(I * M_PI / 2 * (double)turns));
    expect_train_in(backend, &signal, 0, 0, 0, 0);
}

/* The preamble repeats after 64 samples, as Wi-Fi's does, and comes over two equal paths. */
ON_FAST_BACKENDS(residual, a_preamble_with_an_echo_is_found_without_its_first_quarter) {
    enum { LENGTH = 160, PERIOD = 64, ECHO = 2 };
    scene signal = scene_create(16, word_place(WORDS), 1, 0.01);
    const scene_reference *code = scene_add_reference(&signal, LENGTH);
    for (size_t k = PERIOD; k < LENGTH; k++)
        code->samples[k] = code->samples[k - PERIOD];
    for (size_t i = 0; i < WORDS; i++)
        for (size_t k = LENGTH / 4; k < LENGTH; k++) {
            signal.samples[word_place(i) + k] += code->samples[k];
            signal.samples[word_place(i) + k + ECHO] += code->samples[k];
        }
    expect_words((trial){backend}, &signal);
}

/* The on-off words fill half of the time, so their band is whitened. Every other one is at 22 dB
 * after correlation, and the rest are at 40 dB. */
ON_FAST_BACKENDS(residual, weak_words_are_found_among_strong_ones_on_a_busy_channel) {
    enum { EACH = 20, LENGTH = 32 * EACH, COUNT = 60, APART = 2 * LENGTH + 7 };
    scene signal = scene_create(17, (COUNT + 1ULL) * APART, 1, 1);
    const scene_reference *word = scene_add_reference(&signal, LENGTH);
    for (size_t k = 0; k < LENGTH; k++)
        word->samples[k] = 0x1ACFFC1DU >> (k / EACH) & 1 ? 1.3F : 0;
    for (size_t i = 0; i < COUNT; i++)
        scene_plant(&signal, 0, word, 100 + i * APART, pow(10, i % 2 ? 1.1 : 2) / sqrt(LENGTH), 0);
    outcome found = trial_run(&(trial){backend}, &signal);
    cr_assert_eq(found.count, COUNT, "%zu events", found.count);
    for (size_t i = 0; i < COUNT; i++)
        cr_expect_leq(llabs((int64_t)(found.events[i].offset - 100 - i * APART)), EACH / 4);
    outcome_free(&found);
    scene_free(&signal);
}

/* A sounder's clock is fast, so each period of its code is a little shorter than the reference. */
ON_FAST_BACKENDS(residual, a_code_that_is_sent_without_gaps_is_found_in_each_period) {
    enum { SYMBOLS = 100, EACH = 4, PERIODS = 100 };
    const double period = SYMBOLS * EACH - 0.3;
    scene signal = scene_create(18, (size_t)(PERIODS + 1) * SYMBOLS * EACH, 1, 1);
    scene_add_shaped(&signal, SYMBOLS, EACH);
    for (size_t i = 0; i < PERIODS; i++)
        scene_send(&signal, 0, SYMBOLS, EACH, 50 + period * (double)i, 1, 0);
    const trial ways[] = {{backend}, {backend, .more = "carriers=0,4e5"}};
    for (size_t i = 0; i < 2; i++) {
        outcome found = trial_run(&ways[i], &signal);
        cr_expect_eq(found.count, PERIODS, "%zu events", found.count);
        outcome_free(&found);
    }
    scene_free(&signal);
}
