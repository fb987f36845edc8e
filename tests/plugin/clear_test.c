/* The three properties of the decision, over drawn references, levels and surroundings. DRAWS sets
 * how many; a failure names its seed. */
#include <math.h>
#include <string.h>

#include "tests/support/trial.h"

TestSuite(clear, .timeout = 5 * PATIENCE);

enum { BURSTS = 8 };
enum { QPSK, BPSK, ON_OFF, FSK, CHIRP, PREAMBLE_AND_WORD, BEEP, GAUSSIAN_PULSE, SHAPES };
enum { NOISE_ALONE, CARRIER, PACKETS_BETWEEN, IN_PACKETS, BACK_TO_BACK, SURROUNDINGS };

/* Each draw opens several instances, which takes a GPU far longer than the search. */
static uint64_t draws(const char *backend, uint64_t usual) {
    const char *asked = getenv("DRAWS");
    return asked ? strtoull(asked, NULL, 10) : strstr(backend, "cuda") ? SHAPES : usual;
}

typedef struct {
    uint64_t seed;
    int shape, surroundings;
    size_t symbols, each; /* samples a symbol */
} drawn;

/* Every shape meets every kind of surroundings in 40 seeds. */
static drawn draw(uint64_t seed) {
    scene random = {.random = seed << 16};
    return (drawn){seed, (int)(seed % SHAPES), (int)(seed % SURROUNDINGS),
                   32 + scene_below(&random, 200), 1 + scene_below(&random, 6)};
}

static size_t length_of(drawn kind) {
    return kind.symbols * kind.each;
}

/* Beeps and pulses carry no symbols, so another of their kind would be a copy. */
static bool has_symbols(drawn kind) {
    return kind.shape != CHIRP && kind.shape < BEEP;
}

/* Adds a waveform of that shape with random symbols. */
static void modulate(drawn kind, scene *random, bool has_preamble, double gain,
                     float complex *out) {
    const double length = (double)length_of(kind);
    double phase = 0;
    size_t symbol = 0;
    for (size_t k = 0; k < length_of(kind); k++) {
        if (k % kind.each == 0)
            symbol =
                has_preamble && (double)k < length / 2 ? k / kind.each : scene_below(random, 4);
        const double bit = symbol % 2 ? 1 : -1, time = (double)k / length - 0.5;
        phase += bit * M_PI / 2 / (double)kind.each;
        const double complex values[SHAPES] = {
            [QPSK] = cexp(I * M_PI / 2 * (double)symbol),
            [BPSK] = bit,
            [ON_OFF] = (1 + bit) / M_SQRT2,
            [FSK] = cexp(I * phase),
            [CHIRP] = cexp(I * M_PI * time * time * (double)kind.symbols * 0.8),
            [PREAMBLE_AND_WORD] = bit,
            [BEEP] = cexp(I * 0.3 * (double)k),
            [GAUSSIAN_PULSE] = 2 * exp(-25 * time * time)};
        out[k] += (float complex)(gain * values[kind.shape]);
    }
}

static size_t place_of(drawn kind, size_t burst) {
    const bool touch = kind.surroundings == BACK_TO_BACK && kind.shape < BEEP;
    return touch ? burst * length_of(kind)
                 : 4 * length_of(kind) + burst * (9 * length_of(kind) + 77);
}

/* Bursts with a power of 1, and that SNR after correlation. With a gain of 0, only what lies about.
 */
static scene surrounded(drawn kind, double snr_db, double gain) {
    const size_t length = length_of(kind);
    const double noise = sqrt((double)length * pow(10, -snr_db / 10));
    scene signal = scene_create(kind.seed, place_of(kind, BURSTS), 1, noise);
    scene random = {.random = kind.seed << 32};
    const scene_reference *sent = scene_add_reference(&signal, length);
    memset(sent->samples, 0, length * sizeof *sent->samples);
    modulate(kind, &random, kind.shape == PREAMBLE_AND_WORD, 1, sent->samples);
    for (size_t i = 0; i < BURSTS; i++) {
        float complex *at = signal.samples + place_of(kind, i);
        scene_plant(&signal, 0, sent, place_of(kind, i), gain, 0);
        if (has_symbols(kind) && kind.surroundings == PACKETS_BETWEEN)
            modulate(kind, &random, false, 3, at - 5 * length / 2);
        for (int n = -4; has_symbols(kind) && kind.surroundings == IN_PACKETS && n < 5; n++)
            if (n != 0)
                modulate(kind, &random, false, 1, at + n * (ptrdiff_t)length);
    }
    for (size_t n = 0; kind.surroundings == CARRIER && n < signal.count; n++)
        signal.samples[n] += (float complex)(10 * noise * cexp(I * 2.5 * (double)n));
    return signal;
}

/* A pulse's peak is broad, so noise moves it. */
static size_t found_of(const char *backend, drawn kind, double snr_db) {
    scene signal = surrounded(kind, snr_db, 1);
    outcome found = trial_run(&(trial){backend}, &signal);
    const int64_t reach = (int64_t)(kind.shape < BEEP ? kind.each : length_of(kind) / 8);
    size_t count = 0;
    for (size_t i = 0; i < BURSTS; i++) {
        bool is_there = false;
        for (const peaktag_event *each = found.events; each < found.events + found.count; each++)
            is_there |= llabs((int64_t)(each->offset - place_of(kind, i))) <= reach;
        count += is_there;
    }
    outcome_free(&found);
    scene_free(&signal);
    return count;
}

/* Each test of significance may lose one burst in 740, so one loss in 100 is allowed. */
ON_FAST_BACKENDS(clear, a_stronger_burst_is_never_lost) {
    size_t lost = 0, sent = 0;
    for (uint64_t seed = 1; seed <= draws(backend, 40); seed++) {
        const drawn kind = draw(seed);
        size_t most = 0;
        for (int snr_db = 18 + (int)(seed % 6); snr_db < 66; snr_db += 6, sent += BURSTS) {
            const size_t count = found_of(backend, kind, snr_db);
            most = count > most ? count : most;
            lost += most - count;
            cr_expect_leq(most - count, 1, "seed %lu: %zu at %d dB, and %zu when weaker", seed,
                          count, snr_db, most);
        }
        cr_expect_eq(most, BURSTS, "seed %lu", seed);
    }
    cr_expect_leq(lost, sent / 100);
}

ON_EVERY_BACKEND(clear, a_clean_copy_is_never_hidden) {
    for (uint64_t seed = 1; seed <= draws(backend, 80); seed++) {
        const drawn kind = draw(seed);
        const double snr_db = 10 * log10((double)length_of(kind)) + 15 + (double)(seed % 7) * 10;
        const size_t count = found_of(backend, kind, snr_db);
        cr_expect_eq(count, BURSTS, "seed %lu: %zu found, of shape %d in %d, %zu x %zu samples",
                     seed, count, kind.shape, kind.surroundings, kind.symbols, kind.each);
    }
}

ON_FAST_BACKENDS(clear, a_lower_pfa_never_gives_more_false_peaks) {
    size_t at_highest = 0, at_lowest = 0;
    for (uint64_t seed = 1; seed <= draws(backend, 40); seed++) {
        scene signal = surrounded(draw(seed), 20 + (double)(seed % 3) * 15, 0);
        size_t before = SIZE_MAX;
        for (int exponent = 3; exponent <= 15; exponent += 3) {
            outcome found = trial_run(&(trial){backend, .pfa = pow(10, -exponent)}, &signal);
            cr_expect_leq(found.count, before, "seed %lu at 1e-%d", seed, exponent);
            before = found.count;
            at_highest += exponent == 3 ? found.count : 0;
            outcome_free(&found);
        }
        at_lowest += before;
        scene_free(&signal);
    }
    cr_expect_gt(at_highest, draws(backend, 40));
    cr_expect_leq(at_lowest, at_highest / 100, "%zu of %zu stay", at_lowest, at_highest);
}

/* On a busy channel, whitening attenuates the traffic's own spectrum. */
ON_EVERY_BACKEND(clear, copies_on_a_busy_channel_do_not_depend_on_the_pushes) {
    for (uint64_t seed = IN_PACKETS; seed < 40; seed += SURROUNDINGS) {
        scene signal = surrounded(draw(seed), 50, 1);
        outcome whole = trial_run(&(trial){"backend=cpu"}, &signal);
        outcome paced =
            trial_run(&(trial){backend, .push = 300 + 17 * seed, .paced = true}, &signal);
        cr_expect_geq(whole.count, BURSTS);
        expect_same_events(&whole, &paced, 1e-4);
        outcome_free(&whole);
        outcome_free(&paced);
        scene_free(&signal);
    }
}

/* Four strong codes repeat with the dwell's period, and are not among the references. */
ON_FAST_BACKENDS(clear, unlisted_signals_raise_no_false_peak_in_a_dwell_and_hide_no_true_one) {
    enum { PERIOD = 1000, PERIODS = 50, ABSENT = 12, UNLISTED = 4 };
    scene signal = scene_create(7, (size_t)(PERIODS + 1) * PERIOD, 1, 1);
    scene others = scene_create(8, 0, 1, 0);
    for (size_t i = 0; i <= ABSENT; i++)
        scene_add_reference(&signal, PERIOD);
    for (size_t i = 0; i < UNLISTED; i++)
        scene_add_reference(&others, PERIOD);
    for (size_t place = 0; place < signal.count; place += PERIOD) {
        scene_plant(&signal, 0, signal.references, place + 123, 0.13, 0);
        for (size_t i = 0; i < UNLISTED; i++)
            scene_plant(&signal, 0, &others.references[i], place, 0.3, 0);
    }
    outcome found =
        trial_run(&(trial){backend, .period_samples = PERIOD, .periods = PERIODS}, &signal);
    cr_expect_eq(found.count, 1, "%zu peaks", found.count);
    outcome_peak_at(&found, 123);
    outcome_free(&found);
    scene_free(&others);
    scene_free(&signal);
}

/* Its snapshots have more bins than the whitening filter. */
ON_FAST_BACKENDS(clear, a_very_long_reference_keeps_its_threshold_in_a_dwell) {
    enum { PERIOD = 70000 };
    scene signal = scene_create(9, (size_t)3 * PERIOD, 1, 1);
    const scene_reference *code = scene_add_reference(&signal, PERIOD);
    scene_add_reference(&signal, PERIOD);
    for (size_t place = 50; place < signal.count; place += PERIOD)
        scene_plant(&signal, 0, code, place, 0.03, 0);
    outcome found = trial_run(&(trial){backend, .period_samples = PERIOD, .periods = 2}, &signal);
    cr_expect_eq(found.count, 1, "%zu peaks", found.count);
    outcome_peak_at(&found, 50);
    outcome_free(&found);
    scene_free(&signal);
}

/* The windows before such a lag have nearly all of their power outside the band. */
ON_FAST_BACKENDS(clear, pfa_holds_in_the_noise_after_a_packet_outside_the_band) {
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
ON_FAST_BACKENDS(clear, a_word_is_found_after_a_loud_packet_a_squelch_or_a_step_of_gain) {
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

ON_FAST_BACKENDS(clear, a_strong_word_does_not_ring_in_the_notch_of_a_dc_spike) {
    scene signal = on_off_words(100);
    for (size_t n = 0; n < signal.count; n++)
        signal.samples[n] += 1;
    expect_words((trial){backend}, &signal);
    signal = on_off_words(10);
    expect_words((trial){backend, .more = "remove_dc=true"}, &signal);
}

/* Its nearest lags score 0.4, which is under the threshold of 32 samples in white noise. */
ON_FAST_BACKENDS(clear, a_short_code_is_found_half_a_sample_late) {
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
ON_FAST_BACKENDS(clear, a_slow_chirp_is_found_on_a_dc_spike) {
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
ON_FAST_BACKENDS(clear, payloads_rarely_pass_for_an_alternating_preamble) {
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
ON_FAST_BACKENDS(clear, weak_on_off_payloads_do_not_pass_by_their_carrier) {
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

ON_FAST_BACKENDS(clear, a_weak_match_whose_carrier_goes_on_in_its_gaps_is_no_word) {
    check_weak_on_off_packets((trial){backend}, 0, 17);
}

/* Taking the real part costs 3 dB, so these are at 19. */
ON_FAST_BACKENDS(clear, nor_is_it_on_a_subcarrier_in_real_samples) {
    check_weak_on_off_packets((trial){backend, .format = "rf32"}, 0.23, 22);
}

/* Its mirror image overlaps its band. Every other word has an echo, and each level has ten. */
ON_FAST_BACKENDS(clear, an_on_off_word_on_a_low_subcarrier_is_found_at_any_strength) {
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
ON_FAST_BACKENDS(clear, the_edges_of_a_word_on_a_line_of_its_clock_rarely_pass) {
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
ON_FAST_BACKENDS(clear, an_on_off_word_is_found_in_a_fade) {
    scene signal = on_off_words(0);
    for (size_t i = 0; i < WORDS; i++)
        for (size_t k = 0; k < WORD; k++)
            signal.samples[word_place(i) + k] +=
                signal.references->samples[k] *
                (float)(4 + 2.8 * sin(2 * M_PI * ((double)k / WORD + (double)i / WORDS)));
    expect_words((trial){backend}, &signal);
}

/* The preamble repeats after 64 samples, as Wi-Fi's does, and comes over two equal paths. */
ON_FAST_BACKENDS(clear, a_preamble_with_an_echo_is_found_without_its_first_quarter) {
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
ON_FAST_BACKENDS(clear, weak_words_are_found_among_strong_ones_on_a_busy_channel) {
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
ON_FAST_BACKENDS(clear, a_code_that_is_sent_without_gaps_is_found_in_each_period) {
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
