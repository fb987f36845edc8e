/* Real samples, which hold only the real part of a reference. */
#include <math.h>

#include "tests/support/trial.h"

TestSuite(real_samples, .timeout = PATIENCE);

enum { BURSTS = 40 };

/* The gain that gives a reference that SNR after correlation, in the real part of unit noise. */
static double complex gain_for(scene *signal, const scene_reference *sent, double snr_db) {
    double energy = 0;
    for (size_t k = 0; k < sent->length; k++)
        energy += pow(cabsf(sent->samples[k]), 2);
    return sqrt(2 * pow(10, snr_db / 10) / energy) * cexp(2 * M_PI * I * scene_uniform(signal));
}

/* Sends the bursts, and counts those that have an event within `reach` of them. */
static size_t found_of(const char *backend, scene *signal, double snr_db, int64_t reach) {
    const size_t apart = signal->count / (BURSTS + 1);
    for (size_t i = 1; i <= BURSTS; i++)
        scene_plant(signal, 0, signal->references, i * apart,
                    gain_for(signal, signal->references, snr_db), 0);
    outcome found = trial_run(&(trial){backend, .format = "rf32"}, signal);
    size_t count = 0;
    for (const peaktag_event *each = found.events; each < found.events + found.count; each++)
        count += ((int64_t)each->offset + reach) % (int64_t)apart <= 2 * reach;
    cr_expect_leq(found.count, BURSTS);
    outcome_free(&found);
    scene_free(signal);
    return count;
}

/* Its half cycles rise from nulls, as impulses do. */
ON_FAST_BACKENDS(real_samples, a_strong_beep_of_a_cycle_or_two_is_not_blanked) {
    enum { LENGTH = 128 };
    for (int snr_db = 42; snr_db <= 50; snr_db += 8) {
        scene signal = scene_create(1, (BURSTS + 1) * 9001ULL, 1, 1);
        const scene_reference *beep = scene_add_reference(&signal, LENGTH);
        for (size_t k = 0; k < LENGTH; k++)
            beep->samples[k] = (float complex)cexp(2 * M_PI * I * 1.3 * (double)k / LENGTH);
        cr_expect_eq(found_of(backend, &signal, snr_db, LENGTH / 6), BURSTS, "at %d dB", snr_db);
    }
}

/* The words are on a subcarrier, and fill half of the time, so their band is whitened. */
static size_t busy_words_found(const char *backend, uint32_t bits, size_t each, double snr_db) {
    scene signal = scene_create(2, (BURSTS + 1) * (64 * each + 7), 1, 1);
    const scene_reference *word = scene_add_reference(&signal, 32 * each);
    for (size_t k = 0; k < word->length; k++)
        word->samples[k] =
            (float complex)((bits >> (31 - k / each) & 1) * cexp(2 * M_PI * I * 0.23 * (double)k));
    return found_of(backend, &signal, snr_db, (int64_t)each);
}

/* A copy scores 1/2 at the most, which is under COPY_SCORE. */
ON_FAST_BACKENDS(real_samples, a_short_on_off_word_is_found_on_a_busy_channel) {
    cr_expect_geq(busy_words_found(backend, 0x930B51DE, 2, 20), BURSTS - 2);
}

/* Four fifths of these words' energy is their carrier, which whitening notches. */
ON_FAST_BACKENDS(real_samples, so_is_one_that_is_mostly_on) {
    cr_expect_eq(busy_words_found(backend, 0xDF7BEEF7, 32, 26), BURSTS);
    cr_expect_eq(busy_words_found(backend, 0xF3DDB7DE, 32, 26), BURSTS);
    cr_expect_eq(busy_words_found(backend, 0xDF7BEEF7, 32, 38), BURSTS);
}

/* A receiver's envelope output. The word's carrier is one line, at 0 Hz, and so it is no beep. */
ON_FAST_BACKENDS(real_samples, and_one_that_is_mostly_on_at_baseband) {
    enum { EACH = 32, LENGTH = 32 * EACH, APART = 2 * LENGTH + 7 };
    scene signal = scene_create(3, (BURSTS + 1ULL) * APART, 1, 0.1);
    const scene_reference *word = scene_add_on_off(&signal, 0xDF7BEEF7, EACH);
    for (size_t i = 1; i <= BURSTS; i++)
        scene_plant(&signal, 0, word, i * APART, 1, 0);
    outcome found = trial_run(&(trial){backend, .format = "rf32"}, &signal);
    cr_assert_eq(found.count, BURSTS, "%zu events", found.count);
    for (size_t i = 1; i <= BURSTS; i++)
        outcome_peak_at(&found, i * APART);
    outcome_free(&found);
    scene_free(&signal);
}
