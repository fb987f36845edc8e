/* Beeps and pulses among transients, whose part in so narrow a band looks just like them. */
#include <math.h>

#include "tests/support/trial.h"

TestSuite(transients, .timeout = PATIENCE);

enum { BURSTS = 40, APART = 16000, FIRST = 30000, TRANSIENTS_APART = 2000 };

/* A tone at 0.3 radians a sample, and at 20 dB after correlation. With a `width`, it has a Gaussian
 * envelope of that standard deviation. The bursts lie between the transients. */
static scene tone_bursts(size_t length, double width) {
    scene signal = scene_create(2610, FIRST + (size_t)BURSTS * APART, 1, 1);
    const scene_reference *tone = scene_add_reference(&signal, length);
    for (size_t k = 0; k < length; k++) {
        const double from_middle = width > 0 ? ((double)k - (double)length / 2) / width : 0;
        const double amplitude = exp(-from_middle * from_middle / 2);
        tone->samples[k] = (float complex)(amplitude * cexp(0.3 * I * (double)k));
    }
    for (size_t i = 0; i < BURSTS; i++)
        scene_plant(&signal, 0, tone, FIRST + i * APART, scene_gain_for(tone, 20), 0);
    return signal;
}

static bool is_in_transient(size_t n, size_t length) {
    return (n + TRANSIENTS_APART / 2) % TRANSIENTS_APART < length;
}

/* The carrier keeps them under the blanker's onset. */
ON_FAST_BACKENDS(transients, clicks_are_no_beeps) {
    scene signal = tone_bursts(64, 0);
    scene_add_tone(&signal, 0, 20, -2 / (2 * M_PI));
    for (size_t n = 0; n < signal.count; n++)
        if (is_in_transient(n, 5))
            signal.samples[n] += (float complex)(40 * scene_gaussian(&signal));
    expect_train_in(backend, &signal, BURSTS, FIRST, APART, 16);
}

ON_FAST_BACKENDS(transients, steps_of_gain_on_a_carrier_are_no_pulses) {
    scene signal = tone_bursts(200, 30);
    scene_add_tone(&signal, 0, 20, 0.1 / (2 * M_PI));
    float gain = 1;
    for (size_t n = 0; n < signal.count; n++) {
        if (is_in_transient(n, 1) && n / TRANSIENTS_APART % 4 == 1)
            gain = gain == 1 ? 0.5F : 1;
        signal.samples[n] *= gain;
    }
    expect_train_in(backend, &signal, BURSTS, FIRST, APART, 30);
}

/* Each is 30 dB over the noise, and is keyed hard. */
ON_FAST_BACKENDS(transients, nor_are_the_ends_of_packets_outside_the_band) {
    scene signal = tone_bursts(600, 100);
    for (size_t n = 0; n < signal.count; n++)
        if (is_in_transient(n, 600) && n / TRANSIENTS_APART % 2)
            signal.samples[n] += (float complex)(30 * cexp(-2.3 * I * (double)n));
    expect_train_in(backend, &signal, BURSTS, FIRST, APART, 100);
}

/* This noise is about ten times as wide as the pulse's band. Some of its peaks are true copies. */
ON_FAST_BACKENDS(transients, bursts_of_narrow_noise_seldom_are) {
    enum { EACH = 12, SYMBOLS = 60, BETWEEN = 3 };
    scene signal = tone_bursts(200, 30);
    for (size_t i = 0; i < (size_t)BURSTS * (BETWEEN + 1); i++)
        if (i % (BETWEEN + 1) > 0)
            scene_send(&signal, 100 + i, SYMBOLS, EACH, FIRST + (double)i * APART / (BETWEEN + 1),
                       10, 0.045);
    outcome found = trial_run(&(trial){backend}, &signal);
    cr_expect(found.count >= BURSTS && found.count <= BURSTS + 3, "%zu events", found.count);
    outcome_free(&found);
    scene_free(&signal);
}

/* A receiver that drops samples makes a carrier's phase jump. */
ON_FAST_BACKENDS(transients, jumps_of_a_carriers_phase_are_no_pulses) {
    scene signal = tone_bursts(200, 30);
    for (size_t n = 0; n < signal.count; n++) {
        const size_t jumps = (n + APART / 2) / (APART / 2);
        signal.samples[n] +=
            (float complex)(20 * cexp(I * (0.13 * (double)n + (double)(jumps * jumps))));
    }
    outcome found = trial_run(&(trial){backend, .lowest = -4e3, .highest = 4e3}, &signal);
    expect_burst_train(&found, BURSTS, FIRST, APART, 30);
    outcome_free(&found);
    scene_free(&signal);
}

/* A stronger copy is added to each, at 35 dB. Its phase wobbles by 0.6 radians, twice over. */
ON_FAST_BACKENDS(transients, a_true_pulse_is_found_with_vibrato) {
    enum { LENGTH = 400 };
    scene signal = tone_bursts(LENGTH, 80);
    for (size_t i = 0; i < BURSTS; i++)
        for (size_t k = 0; k < LENGTH; k++)
            signal.samples[FIRST + i * APART + k] +=
                signal.references->samples[k] *
                (float complex)(5 * cexp(0.6 * I * sin(4 * M_PI * (double)k / LENGTH + (double)i)));
    expect_train_in(backend, &signal, BURSTS, FIRST, APART, 80);
}
