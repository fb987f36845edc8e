/* The default mode behind a filter that cuts off a part of the reference's band. */
#include <math.h>

#include "tests/support/trial.h"

TestSuite(filters, .timeout = PATIENCE);

enum { BURSTS = 40, FIRST = 30000, APART = 16000, HALF_TAPS = 50 };

/* A Hamming-windowed sinc that passes that share of the samples' band, with its delay taken out. */
static void low_pass(scene *signal, double share) {
    float complex *filtered = calloc(signal->count, sizeof *filtered);
    cr_assert_not_null(filtered);
    for (int k = -HALF_TAPS; k <= HALF_TAPS; k++) {
        const double sinc = k == 0 ? share : sin(M_PI * share * k) / (M_PI * k);
        const float tap = (float)(sinc * (0.54 + 0.46 * cos(M_PI * k / HALF_TAPS)));
        for (size_t n = HALF_TAPS; n < signal->count - HALF_TAPS; n++)
            filtered[n] += tap * signal->samples[n + k];
    }
    free(signal->samples);
    signal->samples = filtered;
}

typedef enum { RANDOM, LINEAR, UP_AND_DOWN, LOGARITHMIC } shape;

/* In cycles a sample, from a time of 0 to 1. */
static double frequency_at(shape kind, double time) {
    if (kind == LOGARITHMIC)
        return 0.004 * pow(100, time);
    return 0.8 * ((kind == LINEAR ? time : fabs(2 * time - 1)) - 0.5);
}

/* Silence, and a reference with a power of 1. */
static scene scene_for(shape kind, size_t length) {
    scene signal = scene_create(111, FIRST + BURSTS * APART, 1, 0);
    const scene_reference *reference = scene_add_reference(&signal, length);
    double turns = 0;
    for (size_t n = 0; kind != RANDOM && n < length; n++) {
        turns += frequency_at(kind, (double)n / (double)length);
        reference->samples[n] = (float complex)cexp(2 * M_PI * I * turns);
    }
    return signal;
}

/* Their energies rise from so many dB to 55. */
static scene bursts_of(shape kind, size_t length, double lowest) {
    scene signal = scene_for(kind, length);
    for (size_t i = 0; i < BURSTS; i++) {
        const double level = lowest + (55 - lowest) * (double)i / (BURSTS - 1);
        scene_plant(&signal, 0, signal.references, FIRST + i * APART,
                    pow(10, level / 20) / sqrt((double)length) * cexp(I * (double)i), 0);
    }
    return signal;
}

/* A receiver's filter shapes the noise too. Whitening then favours the stopband, whose ripple puts
 * a peak HALF_TAPS to either side. */
static scene received(shape kind, size_t length, double share) {
    scene signal = bursts_of(kind, length, 26);
    scene_add_noise(&signal, 1);
    low_pass(&signal, share);
    scene_add_noise(&signal, 3e-4);
    return signal;
}

static void expect_the_bursts(const char *backend, scene signal, size_t within) {
    expect_train_in(backend, &signal, BURSTS, FIRST, APART, within);
}

/* A short reference's ripple is refused, and must not take the burst with it. The logarithmic sweep
 * keeps a tenth of the band, and so its peak is ten samples wide. */
ON_FAST_BACKENDS(filters, a_receiver_that_is_narrower_than_the_reference_loses_no_burst) {
    for (size_t length = 256; length <= 1024; length *= 4) {
        expect_the_bursts(backend, received(RANDOM, length, 0.4), 0);
        expect_the_bursts(backend, received(RANDOM, length, 0.6), 0);
    }
    expect_the_bursts(backend, received(LINEAR, 2048, 0.35), 0);
    expect_the_bursts(backend, received(LOGARITHMIC, 4800, 0.2), 5);
}

/* The filter's main lobe is five samples wide, and is fitted as several paths. */
ON_FAST_BACKENDS(filters, with_overlap_the_strongest_path_is_on_the_burst) {
    scene signal = received(RANDOM, 1024, 0.4);
    outcome found = trial_run(&(trial){backend, .more = "overlap=4"}, &signal);
    outcome strongest = {found.events};
    for (size_t i = 0; i < found.count; i++)
        if (found.events[i].stronger == 0)
            strongest.events[strongest.count++] = found.events[i];
    expect_burst_train(&strongest, BURSTS, FIRST, APART, 2);
    outcome_free(&found);
    scene_free(&signal);
}

/* Those samples are not searched as they came, so only a burst with a ripple is a candidate. */
ON_FAST_BACKENDS(filters, no_tag_is_misplaced_behind_a_receiver_that_passes_a_fifth) {
    scene signal = received(RANDOM, 1024, 0.2);
    outcome found = trial_run(&(trial){backend}, &signal);
    cr_expect_geq(found.count, BURSTS / 2);
    for (size_t i = 0; i < found.count; i++)
        cr_expect_eq((found.events[i].offset - FIRST) % APART, 0, "at %lu", found.events[i].offset);
    outcome_free(&found);
    scene_free(&signal);
}

/* As through a loudspeaker, ahead of the noise. Each tag lies within its peak's main lobe. */
ON_FAST_BACKENDS(filters, a_sweep_of_which_half_is_passed_is_found_at_any_strength) {
    static const double halves[] = {[LINEAR] = 0.4, [UP_AND_DOWN] = 0.4, [LOGARITHMIC] = 0.08};
    for (shape kind = LINEAR; kind <= LOGARITHMIC; kind++) {
        scene signal = bursts_of(kind, 4096, 24);
        low_pass(&signal, halves[kind]);
        scene_add_noise(&signal, 1);
        expect_the_bursts(backend, signal, (size_t)(1 / halves[kind]));
    }
}

/* Each beep passes the CFAR threshold where the sweep crosses its frequency. */
Test(filters, short_beeps_seldom_pass_for_a_filtered_sweep) {
    enum { LENGTH = 4096, BEEP = 150 };
    scene signal = scene_for(LINEAR, LENGTH);
    scene_add_noise(&signal, 1);
    for (size_t i = 0; i < BURSTS; i++) {
        const double frequency = 0.6 * (scene_uniform(&signal) - 0.5);
        for (int n = 0; n < BEEP; n++)
            signal.samples[FIRST + i * APART + n] += (float complex)(
                5 * pow(sin(M_PI * n / BEEP), 2) * cexp(2 * M_PI * I * frequency * n));
    }
    outcome found = trial_run(&(trial){"backend=cpu"}, &signal);
    cr_expect_leq(found.count, BURSTS / 10, "%zu peaks", found.count);
    outcome_free(&found);
    scene_free(&signal);
}

/* Each tone has a band of its own, but no filter would leave just the first three. */
Test(filters, the_start_of_a_word_of_tones_is_no_filtered_sweep) {
    enum { TONES = 8, EACH = 64 };
    static const int tones[TONES] = {3, 12, 7, 0, 9, 14, 5, 10};
    scene signal = scene_for(RANDOM, (size_t)TONES * EACH);
    float complex *word = signal.references->samples;
    for (int n = 0; n < TONES * EACH; n++) {
        const int tone = tones[n / EACH];
        word[n] = (float complex)cexp(2 * M_PI * I * tone * n / EACH);
    }
    scene_add_noise(&signal, 1);
    for (size_t i = 0; i < BURSTS; i++)
        for (size_t n = 0; n < 3UL * EACH; n++)
            signal.samples[FIRST + i * APART + n] += 2 * word[n];
    expect_train_in("backend=cpu", &signal, 0, FIRST, APART, 0);
}
