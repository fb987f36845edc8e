/* What holds for live references whatever is drawn. A failure names its seed. */
#include <math.h>

#include "tests/support/broadcast.h"

TestSuite(live_property, .timeout = PATIENCE);

enum { LENGTH = 8192, DRAWS = 24, MARGIN = 256 };

static double between(scene *random, double least, double most) {
    return least * pow(most / least, scene_uniform(random));
}

/* A burst of any length from 8 samples to the whole block, with a spur in one draw of three.
 * Returns whether it is found. Nothing else may be. */
static bool finds_burst(uint64_t seed, double level, size_t *length) {
    scene signal = scene_create(seed, LENGTH, 2, 1);
    *length = (size_t)between(&signal, 8, LENGTH - 2 * MARGIN);
    const size_t start = MARGIN + scene_below(&signal, LENGTH - 2 * MARGIN - *length + 1);
    const size_t delay = scene_below(&signal, 100);
    const double spur = seed % 3 ? 0 : between(&signal, 0.3, 30), place = scene_uniform(&signal);
    const double gain = between(&signal, 0.5, 2);
    for (size_t n = start; n < start + *length; n++) {
        const double complex sent = pow(10, level / 20) * scene_gaussian(&signal);
        signal.samples[2 * n] += (float complex)sent;
        signal.samples[2 * (n + delay) + 1] += (float complex)(gain * sent);
    }
    for (size_t n = 0; n < LENGTH; n++)
        for (size_t channel = 0; channel < 2; channel++)
            signal.samples[2 * n + channel] +=
                (float complex)(spur * cexp(2 * M_PI * I * place * (double)n));
    const char *overlap = seed % 2 ? "overlap=8" : "";
    const trial settings = {"backend=cpu threads=1", .lowest = -300, .highest = 300,
                            .more = broadcast_settings(LENGTH, -120, 120, "", overlap)};
    outcome found = trial_run(&settings, &signal);
    const size_t count = found.count;
    cr_assert(count == 0 || (count == 1 && fabs(found.events->delay - (double)delay) < 0.5),
              "seed %lu at %g dB: %zu events", seed, level, count);
    outcome_free(&found);
    scene_free(&signal);
    return count == 1;
}

/* It must be found once it has 400 samples and more energy than the block's noise, or at 60 dB. */
Test(live_property, a_stronger_burst_is_never_lost) {
    for (uint64_t seed = 0; seed < DRAWS; seed++) {
        bool was_found = false;
        for (int level = 0; level <= 84; level += 6) {
            size_t length = 0;
            const bool is_found = finds_burst(seed, level, &length);
            const bool is_clear = length >= 400 && (double)length * pow(10, level / 10.0) > LENGTH;
            cr_assert(is_found || !(was_found || is_clear || level >= 60),
                      "seed %lu: %zu samples are lost at %d dB", seed, length, level);
            was_found = is_found;
        }
    }
}

/* Both channels have bursts of their own noise at the same times, white or narrow. */
Test(live_property, a_lower_pfa_never_gives_more_false_peaks) {
    enum { BLOCK = 2048, BLOCKS = 100 };
    const double due[] = {30, 1, 1e-3}; /* false peaks in a draw */
    double totals[3] = {0};
    for (uint64_t seed = 0; seed < DRAWS / 2; seed++) {
        scene signal = scene_create(seed, (size_t)BLOCK * BLOCKS, 2, 1);
        const size_t length = (size_t)between(&signal, 30, BLOCK);
        const double level = between(&signal, 1, 30), pole = seed % 2 ? 0.7 : 0;
        double complex burst[2] = {0};
        for (size_t i = 0; i < 2 * signal.count; i++) {
            burst[i % 2] = pole * burst[i % 2] + level * scene_gaussian(&signal);
            signal.samples[i] += (i / 2 + BLOCK / 3) % BLOCK < length ? burst[i % 2] : 0;
        }
        size_t before = SIZE_MAX;
        for (int step = 0; step < 3; step++) {
            const trial settings = {
                "backend=cpu threads=1", .pfa = due[step] / (double)signal.count, .lowest = -2e3,
                .highest = 2e3, .more = broadcast_settings(BLOCK, -80, 80, "", "overlap=4")};
            outcome found = trial_run(&settings, &signal);
            cr_assert_leq(found.count, before, "seed %lu", seed);
            before = found.count;
            totals[step] += (double)found.count;
            outcome_free(&found);
        }
        scene_free(&signal);
    }
    cr_assert_gt(totals[0], 0);
    for (int step = 0; step < 3; step++)
        cr_assert_leq(totals[step], 2 * due[step] * DRAWS / 2, "%g for %g", totals[step],
                      due[step]);
}
