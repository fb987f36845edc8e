/* The default mode with distinct echoes, which come later than a short channel's. */
#include <math.h>

#include "tests/support/trial.h"

TestSuite(echoes, .timeout = PATIENCE);

enum { BURSTS = 30, FIRST = 30000, APART = 9000, SYMBOLS = 32, EACH = 8, LENGTH = SYMBOLS * EACH };
enum { ON_OFF = 0, BPSK = -1 }; /* the symbol of a 0 bit */

static const uint32_t WORD = 0xAAAAAAD3, PREAMBLE = 0xAAAAAAAA;

static void add_bits(float complex *samples, uint32_t bits, int zero, double complex gain) {
    for (size_t n = 0; n < LENGTH; n++)
        samples[n] += (float complex)(gain * (bits >> (SYMBOLS - 1 - n / EACH) & 1 ? 1 : zero));
}

static void add_word(scene *signal, uint32_t bits, int zero) {
    float complex *word = scene_add_reference(signal, LENGTH)->samples;
    for (size_t n = 0; n < LENGTH; n++)
        word[n] = 0;
    add_bits(word, bits, zero, 1);
}

static scene scene_for(uint32_t bits, int zero) {
    scene signal = scene_create(121, FIRST + BURSTS * APART, 1, 1);
    add_word(&signal, bits, zero);
    return signal;
}

/* The energies of BPSK words rise from so many dB to 55. */
static double amplitude_of(size_t burst, double lowest) {
    return pow(10, (lowest + (55 - lowest) * (double)burst / (BURSTS - 1)) / 20) / sqrt(LENGTH);
}

/* The echoes are 3 dB down in all, and from a sixth to two thirds of the reference late. */
static void expect_main_paths(const char *backend, int echoes, bool is_in_packet) {
    scene signal = scene_for(WORD, BPSK);
    for (size_t i = 0; i < BURSTS; i++) {
        const uint32_t payload = (uint32_t)scene_below(&signal, UINT32_MAX);
        for (int path = 0; path <= echoes; path++) {
            float complex *at = signal.samples + FIRST + i * APART +
                                (path ? LENGTH / 6 + scene_below(&signal, LENGTH / 2) : 0);
            const double complex gain = amplitude_of(i, 26) * (path ? sqrt(0.5 / echoes) : 1) *
                                        cexp(2 * M_PI * I * scene_uniform(&signal));
            add_bits(at, WORD, BPSK, gain);
            if (is_in_packet) {
                add_bits(at - LENGTH, PREAMBLE, BPSK, gain);
                add_bits(at + LENGTH, payload, BPSK, gain);
            }
        }
    }
    expect_train_in(backend, &signal, BURSTS, FIRST, APART, 1);
}

ON_FAST_BACKENDS(echoes, a_short_word_with_late_echoes_is_found_at_any_strength) {
    for (int echoes = 1; echoes <= 3; echoes++)
        expect_main_paths(backend, echoes, false);
}

ON_FAST_BACKENDS(echoes, so_is_one_under_the_echo_of_its_own_preamble) {
    expect_main_paths(backend, 1, true);
}

/* The word begins with 16 alternating symbols, so a few copies of it nearly make up a long run of
 * them. */
ON_FAST_BACKENDS(echoes, a_long_preamble_is_no_word_with_echoes) {
    const uint32_t word = 0xAAAA2DD4;
    for (int zero = BPSK; zero <= ON_OFF; zero++) {
        scene signal = scene_for(word, zero);
        for (size_t i = 0; i < BURSTS; i++)
            for (size_t before = 0; before <= 4; before++)
                add_bits(signal.samples + FIRST + i * APART - before * LENGTH,
                         before ? PREAMBLE : word, zero, amplitude_of(i, 35));
        expect_train_in(backend, &signal, BURSTS, FIRST, APART, 1);
    }
}

/* The word is the preamble of Mode S, whose payload often holds its four pulses and a copy. */
ON_FAST_BACKENDS(echoes, a_copy_in_a_sparse_words_gaps_is_no_echo) {
    const uint32_t word = 0xCC033000;
    scene signal = scene_for(word, ON_OFF);
    for (size_t i = 0; i < BURSTS; i++) {
        float complex *at = signal.samples + FIRST + i * APART;
        uint32_t bits = word;
        for (size_t sent = 0; sent < 15; sent++) {
            add_bits(at + sent * LENGTH, bits, ON_OFF, amplitude_of(i, 38));
            for (int pulse = 0; pulse < SYMBOLS / 4; pulse++)
                bits = bits << 4 | (scene_below(&signal, 2) ? 0xC : 0x3);
        }
    }
    expect_train_in(backend, &signal, BURSTS, FIRST, APART, 1);
}

/* The last three symbols are wrong, and look like the start of a very late echo. Three more are
 * wrong in the first half, where such an echo would bring its preamble. */
ON_FAST_BACKENDS(echoes, a_very_late_echo_excuses_no_wrong_word) {
    const uint32_t word = 0xE2D4B390;
    scene signal = scene_for(word, ON_OFF);
    for (size_t i = 0; i < BURSTS; i++) {
        float complex *at = signal.samples + FIRST + i * APART;
        add_bits(at, word | 0x09010000, ON_OFF, amplitude_of(i, 40));
        add_bits(at, 0x7, ON_OFF, 0.9 * amplitude_of(i, 40));
    }
    expect_train_in(backend, &signal, 0, FIRST, APART, 1);
}

/* The paths spread over several symbols. They raise the word's Doppler cut, as a click would. */
ON_FAST_BACKENDS(echoes, a_strong_word_is_found_through_many_short_ones) {
    enum { WORDS = 600, PATHS = 40, EACH_APART = 3000 };
    scene signal = scene_create(122, FIRST + WORDS * EACH_APART, 1, 1);
    add_word(&signal, 0x1ACFFC1D, BPSK);
    for (size_t i = 0; i < WORDS; i++)
        for (size_t path = 0; path < PATHS; path++)
            scene_plant(&signal, 0, signal.references, FIRST + i * EACH_APART + path,
                        10 * exp(-(double)path / 20) * scene_gaussian(&signal), 0);
    outcome found = trial_run(&(trial){backend}, &signal);
    cr_expect(found.count >= WORDS - 3 && found.count <= WORDS, "%zu events", found.count);
    outcome_free(&found);
    scene_free(&signal);
}
