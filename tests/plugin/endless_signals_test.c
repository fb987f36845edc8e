/* The default mode under a signal that never stops, and behind a limiter. */
#include <math.h>
#include <string.h>

#include "tests/support/trial.h"

TestSuite(endless_signals, .timeout = PATIENCE);

enum { EACH = 8, BURSTS = 60, APART = 4999, FIRST = 30000 };
typedef enum { NOTHING, CARRIER, BPSK, ON_OFF, PHASE_KEYED } modulation;

/* Adds random symbols, with a power of 1. */
static void send(modulation kind, scene *random, size_t count, float complex *out) {
    double bit = 0;
    for (size_t n = 0; n < count; n++) {
        if (n % EACH == 0)
            bit = scene_uniform(random) < 0.5 ? 1 : -1;
        const double complex values[] = {[CARRIER] = 1,
                                         [BPSK] = bit,
                                         [ON_OFF] = (1 + bit) / M_SQRT2,
                                         [PHASE_KEYED] = cexp(I * bit)};
        out[n] += (float complex)values[kind];
    }
}

static scene under(modulation endless, modulation wanted, size_t symbols, size_t count,
                   double noise) {
    scene signal = scene_create(31, count, 1, noise);
    const scene_reference *reference = scene_add_reference(&signal, symbols * EACH);
    memset(reference->samples, 0, reference->length * sizeof *reference->samples);
    send(wanted, &signal, reference->length, reference->samples);
    send(endless, &signal, count, signal.samples);
    return signal;
}

static outcome search(scene *signal) {
    return trial_run(&(trial){"backend=cpu", .lowest = -10e3, .highest = 10e3}, signal);
}

/* Taken for Gaussian noise, these payloads give 44 and 17 peaks. The second still gives a few. */
Test(endless_signals, its_own_parts_seldom_pass_for_an_on_off_word) {
    for (modulation endless = BPSK; endless <= ON_OFF; endless++) {
        scene signal = under(endless, ON_OFF, 48, 2000000, 0.1);
        outcome found = search(&signal);
        cr_expect_leq(found.count, endless == BPSK ? 0 : 4, "%zu peaks", found.count);
        outcome_free(&found);
        scene_free(&signal);
    }
}

/* Each burst is in quadrature with a carrier at 0 Hz, as a limiter keeps only that part. */
static scene bursts_under(modulation endless, modulation wanted, double gain, double noise) {
    scene signal = under(endless, wanted, 200, FIRST + BURSTS * APART, noise);
    for (size_t i = 0; i < BURSTS; i++)
        scene_plant(&signal, 0, signal.references, FIRST + i * APART, gain * I, 0);
    return signal;
}

static void expect_the_bursts(scene signal) {
    outcome found = search(&signal);
    expect_burst_train(&found, BURSTS, FIRST, APART, EACH / 2);
    outcome_free(&found);
    scene_free(&signal);
}

/* A click outweighs the rest of a window's envelope. */
Test(endless_signals, a_weak_burst_on_a_carrier_is_found_with_a_click) {
    scene signal = bursts_under(CARRIER, PHASE_KEYED, 0.1, 0.2);
    for (size_t i = 0; i < BURSTS; i++)
        signal.samples[FIRST + i * APART + scene_below(&signal, signal.references->length)] +=
            (float complex)(300 * cexp(3 * I * (double)i));
    expect_the_bursts(signal);
}

Test(endless_signals, a_weak_burst_on_a_carrier_is_found_behind_a_limiter) {
    scene signal = bursts_under(CARRIER, ON_OFF, 0.15, 0.2);
    for (size_t n = 0; n < signal.count; n++)
        signal.samples[n] /= cabsf(signal.samples[n]);
    expect_the_bursts(signal);
}

Test(endless_signals, a_weak_burst_is_found_in_samples_of_one_bit) {
    scene signal = bursts_under(NOTHING, BPSK, 0.3, 1);
    float *parts = (float *)signal.samples;
    for (size_t n = 0; n < 2 * signal.count; n++)
        parts[n] = copysignf(1, parts[n]);
    expect_the_bursts(signal);
}
