/* On-off words on a steady carrier at their own frequency, which has half or more of their energy.
 */
#include <math.h>

#include "tests/support/trial.h"

TestSuite(dc_spike, .timeout = PATIENCE);

enum { WORDS = 40 };
static const uint32_t HALF_ON = 0x930B51DE, MOSTLY_ON = 0xDF7BEEF7, LONG_RUNS = 0x1ACFFC1D;

typedef struct {
    size_t words, others;
} tally;

/* The spike's amplitude is over that of the noise. */
static tally tally_of(const char *backend, uint32_t bits, size_t each, double spike,
                      double snr_db) {
    const size_t length = 32 * each, apart = 9001 + 8 * length;
    scene signal = scene_create(5, (WORDS + 1) * apart, 1, 1);
    const scene_reference *word = scene_add_on_off(&signal, bits, each);
    const double gain = sqrt(pow(10, snr_db / 10) * 2 / (double)length);
    for (size_t i = 1; i <= WORDS; i++)
        scene_plant(&signal, 0, word, i * apart, gain * cexp(7 * I * scene_uniform(&signal)), 0);
    for (size_t n = 0; n < signal.count; n++)
        signal.samples[n] += (float)spike;
    outcome found = trial_run(&(trial){backend}, &signal);
    tally all = {0};
    for (const peaktag_event *event = found.events; event < found.events + found.count; event++)
        *((event->offset + each) % apart <= 2 * each ? &all.words : &all.others) += 1;
    outcome_free(&found);
    scene_free(&signal);
    return all;
}

/* In the samples as they came, the spike alone scores 1/2 at every lag, or 4/5. */
ON_FAST_BACKENDS(dc_spike, the_spike_does_not_outrank_a_word) {
    const tally found = tally_of(backend, HALF_ON, 32, 20, 36);
    cr_expect_eq(found.words, WORDS);
    cr_expect_eq(found.others, 0);
    cr_expect_eq(tally_of(backend, MOSTLY_ON, 32, 6.5, 42).words, WORDS);
}

ON_FAST_BACKENDS(dc_spike, a_word_is_found_where_the_spike_cancels_its_carrier) {
    cr_expect_eq(tally_of(backend, HALF_ON, 2, 2, 30).words, WORDS);
    cr_expect_eq(tally_of(backend, HALF_ON, 2, 20, 48).words, WORDS);
}

/* Packets fill 3/4 of the time, and so are the steady noise. The spike hides them in the samples as
 * they came, and its notch takes over half of a whitened word's score. */
ON_FAST_BACKENDS(dc_spike, words_are_found_on_a_busy_channel) {
    enum { EACH = 120, BITS = 96, APART = 128 * EACH, PACKETS = 30, FIRST = 200000 };
    scene signal = scene_create(6, FIRST + PACKETS * APART, 1, 1);
    const scene_reference *word = scene_add_on_off(&signal, LONG_RUNS, EACH);
    for (size_t start = FIRST; start < signal.count; start += APART) {
        const double complex gain = 2 * cexp(7 * I * scene_uniform(&signal));
        scene_plant(&signal, 0, word, start, gain, 0);
        for (size_t bit = 32; bit < BITS; bit++) {
            const float complex level = (float complex)(scene_below(&signal, 2) ? gain : 0);
            for (size_t k = 0; k < EACH; k++)
                signal.samples[start + bit * EACH + k] += level;
        }
    }
    for (size_t n = 0; n < signal.count; n++)
        signal.samples[n] += 5;
    outcome found = trial_run(&(trial){backend}, &signal);
    size_t words = 0;
    for (size_t i = 0; i < found.count; i++)
        words += (found.events[i].offset + EACH - FIRST) % APART <= 2ULL * EACH;
    cr_expect_geq(words, PACKETS * 4 / 5, "%zu words", words);
    cr_expect_eq(found.count, words);
    outcome_free(&found);
    scene_free(&signal);
}

/* The ringing is a plain carrier, which the word's echoes can nearly make up. */
ON_FAST_BACKENDS(dc_spike, ringing_in_the_notch_rarely_passes_for_a_word_with_echoes) {
    const size_t others = tally_of(backend, HALF_ON, 2, 2, 42).others +
                          tally_of(backend, HALF_ON, 2, 2, 48).others +
                          tally_of(backend, HALF_ON, 2, 6.5, 42).others;
    cr_expect_leq(others, 3 * WORDS / 20, "%zu others", others);
}
