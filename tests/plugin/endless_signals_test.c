/* The default mode under a signal that never stops, and is far from Gaussian. */
#include <math.h>
#include <string.h>

#include "tests/support/trial.h"

TestSuite(endless_signals, .timeout = PATIENCE);

enum { EACH = 8, LENGTH = 48 * EACH, SAMPLES = 2000000 };
typedef enum { BPSK, ON_OFF, WIDE_FSK, FM, CHIRP } modulation;

/* Adds random symbols, or for FM a random audio signal, with a power of 1. */
static void send(modulation kind, scene *random, size_t count, float complex *out) {
    double turns = 0, bit = 0, audio[2] = {0};
    for (size_t n = 0; n < count; n++) {
        if (n % EACH == 0)
            bit = scene_uniform(random) < 0.5 ? 1 : -1;
        audio[0] += (bit - audio[0]) / 40;
        audio[1] += (audio[0] - audio[1]) / 40;
        const double cycles_a_symbol[] = {[WIDE_FSK] = 1.1 * bit,
                                          [FM] = 1.8 * audio[1],
                                          [CHIRP] = (double)n / (double)count - 0.5};
        turns += cycles_a_symbol[kind] / EACH;
        out[n] += (float complex)(kind == BPSK     ? bit
                                  : kind == ON_OFF ? (1 + bit) / M_SQRT2
                                                   : cexp(2 * M_PI * I * turns));
    }
}

static scene under(modulation endless, modulation wanted, size_t count) {
    scene signal = scene_create(31, count, 1, 0.1);
    const scene_reference *reference = scene_add_reference(&signal, LENGTH);
    memset(reference->samples, 0, LENGTH * sizeof *reference->samples);
    send(wanted, &signal, LENGTH, reference->samples);
    send(endless, &signal, count, signal.samples);
    return signal;
}

static outcome search(scene *signal) {
    return trial_run(&(trial){"backend=cpu", .lowest = -10e3, .highest = 10e3}, signal);
}

/* Taken for Gaussian noise, these give 12 to 155 peaks each. The last two still give a few. */
Test(endless_signals, its_own_parts_seldom_pass_for_bursts) {
    const struct {
        modulation endless, wanted;
        size_t most;
    } pairs[] = {{WIDE_FSK, BPSK, 0}, {BPSK, ON_OFF, 0}, {FM, CHIRP, 2}, {ON_OFF, ON_OFF, 4}};
    for (size_t i = 0; i < sizeof pairs / sizeof *pairs; i++) {
        scene signal = under(pairs[i].endless, pairs[i].wanted, SAMPLES);
        outcome found = search(&signal);
        cr_expect_leq(found.count, pairs[i].most, "%zu peaks in pair %zu", found.count, i);
        outcome_free(&found);
        scene_free(&signal);
    }
}

/* A click outweighs the rest of a window's envelope. */
Test(endless_signals, a_weaker_burst_under_one_is_found_also_with_a_click) {
    enum { BURSTS = 100, APART = 4999, FIRST = 30000 };
    scene signal = under(WIDE_FSK, BPSK, FIRST + BURSTS * APART);
    for (size_t i = 0; i < BURSTS; i++) {
        float complex *at = signal.samples + FIRST + i * APART;
        scene_plant(&signal, 0, signal.references, FIRST + i * APART, 0.5 * cexp(I * (double)i), 0);
        at[scene_below(&signal, LENGTH)] +=
            (float complex)(i % 2 ? 300 * cexp(I * (double)i * 3) : 0);
    }
    outcome found = search(&signal);
    cr_assert_eq(found.count, BURSTS);
    for (size_t i = 0; i < BURSTS; i++)
        cr_expect_leq(found.events[i].offset - (FIRST + i * APART) + 2, 4);
    outcome_free(&found);
    scene_free(&signal);
}
