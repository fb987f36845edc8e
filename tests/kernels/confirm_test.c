/* The device confirms candidates by the host's code, so it must give the host's events. */
#include <math.h>

#include "tests/support/busy_scene.h"
#include "tests/support/trial.h"

TestSuite(confirm, .timeout = PATIENCE);

static void expect_same_estimates(const peaktag_event *due, const peaktag_event *got) {
    const unsigned long long at = due->offset;
    cr_expect_float_eq(got->fraction, due->fraction, 1e-3, "at %llu", at);
    cr_expect_float_eq(got->frequency, due->frequency, 1e-6 * RATE, "at %llu", at);
    cr_expect_float_eq(remainder(got->phase - due->phase, 2 * M_PI), 0, 1e-3, "at %llu", at);
    cr_expect_float_eq(got->gain / due->gain, 1, 1e-3, "at %llu", at);
    cr_expect_float_eq(got->peak_snr_db, due->peak_snr_db, 0.01, "at %llu", at);
}

/* Returns how many peaks there are. */
static size_t expect_as_on_the_host(trial settings, scene *signal) {
    require_backend("backend=cuda");
    settings.backend = "backend=cuda cuda.confirm=host";
    outcome due = trial_run(&settings, signal);
    /* Under racecheck, a batch outlasts the usual timeout. */
    settings.backend = "backend=cuda cuda.confirm=device cuda.timeout=200";
    outcome found = trial_run(&settings, signal);
    expect_same_events(&due, &found, 1e-4);
    for (size_t i = 0; i < due.count; i++)
        expect_same_estimates(&due.events[i], &found.events[i]);
    const size_t peaks = outcome_count(&found, PEAKTAG_EVENT_PEAK);
    outcome_free(&due);
    outcome_free(&found);
    return peaks;
}

/* It is long enough for several jobs to lend their whitened blocks. */
Test(confirm, dense_packets_beside_a_tone_on_cuda) {
    enum { PACKETS = 5000 };
    scene signal = busy_scene(150, PACKETS);
    cr_expect_geq(expect_as_on_the_host((trial){.lowest = -1000, .highest = 1000}, &signal),
                  PACKETS);
    scene_free(&signal);
}

Test(confirm, other_formats_and_settings_on_cuda) {
    enum { PACKETS = 60 };
    const trial trials[] = {{.format = "ci16", .more = "remove_dc=true"},
                            {.more = "frequency.drift.min=-2e7 frequency.drift.max=2e7"},
                            {.threshold = 0.02},
                            {.format = "rf32"},
                            {.push = 512, .paced = true}};
    for (size_t i = 0; i < sizeof trials / sizeof *trials; i++) {
        scene signal = busy_scene(151 + i, PACKETS);
        cr_expect_geq(expect_as_on_the_host(trials[i], &signal), PACKETS / 4, "trial %zu", i);
        scene_free(&signal);
    }
}

/* The weakest code passes only once the strongest are cancelled from its dwell's surface. */
Test(confirm, codes_in_a_dwell_on_cuda) {
    enum { PERIODS = 40, DWELLS = 3, CODES = 6 };
    static const double gains[] = {1, 0.7, 0.3, 0.2};
    static const size_t lengths[] = {1023, 12000};
    for (size_t i = 0; i < 2; i++) {
        const size_t length = lengths[i];
        scene signal = scene_create(160 + i, length * (PERIODS * DWELLS + 2), 1, 0.7);
        for (size_t code = 0; code < CODES; code++)
            scene_add_reference(&signal, length);
        for (size_t code = 0; code < 4; code++)
            for (size_t place = 200 * code + 17; place < signal.count; place += length)
                scene_plant(&signal, 0, &signal.references[code], place, gains[code], 0);
        const trial settings = {.period_samples = (double)length, .periods = PERIODS};
        cr_expect_eq(expect_as_on_the_host(settings, &signal), 4 * DWELLS, "length %zu", length);
        scene_free(&signal);
    }
}
