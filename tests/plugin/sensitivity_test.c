/* How weak a burst the default threshold finds in coloured noise, against theory.
 *
 * The noise is flat across the reference's band and far lower outside it, so that the matched
 * filter is the best that there is. One that knows the density N there passes noise at a rate `pfa`
 * when its threshold is -ln(pfa) N. By Marcum's Q function, it then finds half of the bursts whose
 * energy is (-ln(pfa) - 1/2) N. */
#include <criterion/logging.h>
#include <math.h>

#include "tests/support/trial.h"

TestSuite(sensitivity, .timeout = PATIENCE);

enum { LENGTH = 1024, APART = 3 * LENGTH, BURSTS = 240, TAPS = 49 };
#define PFA 1e-9
#define FLOOR 0.03 /* the density outside the band, beside 1 within it */

/* Filters by a sinc under a Hann window, whose gain is 1 across that share of the band. */
static void keep_band(scene *signal, double share) {
    float taps[TAPS];
    for (int k = 0; k < TAPS; k++) {
        const double t = k - (TAPS - 1) / 2.0, window = pow(cos(M_PI * t / (TAPS + 1)), 2);
        taps[k] = (float)(t == 0 ? share : window * sin(M_PI * share * t) / (M_PI * t));
    }
    for (size_t n = 0; n + TAPS <= signal->count; n++) {
        float complex sum = 0;
        for (int k = 0; k < TAPS; k++)
            sum += taps[k] * signal->samples[n + k];
        signal->samples[n] = sum + (float complex)(sqrt(FLOOR) * scene_gaussian(signal));
    }
    signal->count -= TAPS;
}

/* The weaker bursts, which no detector could find, show that the noise is as loud as it is said. */
ON_FAST_BACKENDS(sensitivity, is_within_1_db_of_theory_in_noise_of_part_of_the_band) {
    const double over_theory_db[2] = {1, -3};
    for (size_t each = 4; each <= 8; each *= 2) {
        scene signal = scene_create(200 + each, (size_t)(BURSTS + 1) * APART, 1, 1);
        keep_band(&signal, 2.2 / (double)each);
        const scene_reference *sync = scene_add_shaped(&signal, LENGTH / each, each);
        double energy = 0;
        for (size_t k = 0; k < LENGTH; k++)
            energy += pow(cabsf(sync->samples[k]), 2);
        const double half_found = (-log(PFA) - 0.5) * (1 + FLOOR) / energy;
        for (size_t i = 1; i <= BURSTS; i++)
            scene_plant(&signal, 0, sync, i * APART,
                        sqrt(half_found * pow(10, over_theory_db[i % 4 == 0] / 10)), 0);

        outcome found = trial_run(&(trial){backend, .pfa = PFA}, &signal);
        size_t counts[2] = {0};
        for (size_t i = 0; i < found.count; i++) {
            const uint64_t late = found.events[i].offset + each;
            cr_assert_leq(late % APART, 2 * each, "a false peak at %lu", late - each);
            counts[late / APART % 4 == 0]++;
        }
        cr_log_info("%zu samples a symbol: %zu of %d found, and %zu of the %d weaker", each,
                    counts[0], BURSTS * 3 / 4, counts[1], BURSTS / 4);
        cr_expect_geq(counts[0], BURSTS * 3 / 4 / 2, "only %zu were found", counts[0]);
        cr_expect_lt(counts[1], BURSTS / 4 / 4);
        outcome_free(&found);
        scene_free(&signal);
    }
}
