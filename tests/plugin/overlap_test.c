/* The setting `overlap`: signals of one reference that lie on top of each other. */
#include <math.h>

#include "tests/support/trial.h"

TestSuite(overlap, .timeout = PATIENCE);

enum { SYMBOLS = 128, EACH = 2, LENGTH = SYMBOLS * EACH, GROUPS = 6, APART = 7000, FIRST = 1500 };

typedef struct {
    double delay, turns, level_db; /* cycles over the reference's length */
} path;

/* In order of arrival. Two share a lag, and the last is hidden by the first's side lobes. */
static const path paths[] = {{0.3, 0.2, 0}, {21.7, 1.3, -6}, {21.8, -2.6, -12}, {90.2, -1, -30}};
enum { PATHS = sizeof paths / sizeof *paths };

/* scene_send() rings on before the reference's first sample, so the paths are made of the
 * reference itself, through a long sinc. */
static void send(scene *signal, size_t place, path one) {
    const scene_reference *sent = signal->references;
    for (int64_t n = -60; n < LENGTH + 60; n++) {
        double complex sum = 0;
        for (int64_t k = 0; k < LENGTH; k++) {
            const double t = M_PI * ((double)(n - k) - fmod(one.delay, 1));
            sum += sent->samples[k] * (t == 0 ? 1 : sin(t) / t);
        }
        signal->samples[(int64_t)place + (int64_t)one.delay + n] += (float complex)(
            sum * pow(10, one.level_db / 20) * cexp(2 * M_PI * I * one.turns * (double)n / LENGTH));
    }
}

static scene groups_of(const path *all, size_t count, double noise) {
    scene signal = scene_create(410, FIRST + GROUPS * APART, 1, noise);
    scene_add_shaped(&signal, SYMBOLS, EACH);
    for (size_t i = 0; i < GROUPS * count; i++)
        send(&signal, FIRST + i / count * APART, all[i % count]);
    return signal;
}

static trial searching(const char *backend, const char *more) {
    return (trial){backend, .lowest = -3 * RATE / LENGTH, .highest = 3 * RATE / LENGTH,
                   .more = more};
}

static void expect_paths(const outcome *found, const path *all, size_t count, size_t groups) {
    cr_assert_eq(found->count, groups * count, "%zu events", found->count);
    for (size_t i = 0; i < found->count; i++) {
        const peaktag_event *peak = &found->events[i];
        const path *one = &all[i % count];
        const uint64_t start = FIRST + i / count * APART;
        cr_expect_float_eq((double)(peak->offset - start) + peak->fraction, one->delay, 0.1);
        cr_expect_float_eq(peak->frequency / RATE * LENGTH, one->turns, 0.1);
        cr_expect_float_eq(20 * log10(peak->gain), one->level_db, 0.7);
    }
}

ON_EVERY_BACKEND(overlap, every_path_is_found_and_no_side_lobe) {
    const double noises[] = {1e-2, 1e-4, 0};
    for (size_t i = 0; i < 3; i++) {
        scene signal = groups_of(paths, PATHS, noises[i]);
        const trial settings = searching(backend, "overlap=8");
        outcome found = trial_run(&settings, &signal);
        expect_paths(&found, paths, PATHS, GROUPS);
        for (size_t k = 0; k < found.count; k++)
            cr_expect_eq(found.events[k].stronger, k % PATHS);
        if (noises[i] == 1e-2)
            cr_expect_float_eq(found.events[PATHS - 1].peak_snr_db, 40 - 30 + 24, 2);
        outcome_free(&found);
        scene_free(&signal);
    }
}

ON_FAST_BACKENDS(overlap, the_strongest_are_kept_with_a_pfa_or_a_threshold) {
    scene signal = groups_of(paths, PATHS, 1e-2);
    const char *settings[] = {"overlap=2", "overlap=3", "overlap=4"};
    for (size_t i = 0; i < 6; i++) {
        trial own = searching(backend, settings[i % 3]);
        own.threshold = i < 3 ? 0 : 0.3;
        outcome found = trial_run(&own, &signal);
        expect_paths(&found, paths, 2 + i % 3, GROUPS);
        outcome_free(&found);
    }
    const trial alone = searching(backend, NULL);
    outcome found = trial_run(&alone, &signal);
    cr_expect_eq(found.count, GROUPS);
    outcome_free(&found);
    scene_free(&signal);
}

/* No one peak has them all within `spacing`, and the weak ones give no candidates. */
ON_FAST_BACKENDS(overlap, a_chain_is_found_once_whatever_the_pushes_beside_a_tone) {
    const path chain[] = {{0.2, 1, -25},  {200.2, 0, 0},   {400.7, -2, -25},
                          {600.1, 2, -1}, {780.3, 0, -12}, {960.3, 1, -28}};
    scene signal = groups_of(chain, 6, 1e-2);
    for (size_t n = 0; n < signal.count; n++)
        signal.samples[n] += (float complex)cexp(I * 0.6 * (double)n);
    trial settings = searching(backend, "overlap=4");
    outcome found = trial_run(&settings, &signal);
    expect_paths(&found, chain, 6, GROUPS);
    settings.push = 333;
    settings.paced = true;
    outcome paced = trial_run(&settings, &signal);
    expect_same_events(&found, &paced, 1e-2);
    outcome_free(&found);
    outcome_free(&paced);
    scene_free(&signal);
}

ON_FAST_BACKENDS(overlap, a_dwell_has_its_echoes_too) {
    scene signal = groups_of(paths, PATHS, 3e-2);
    trial settings = searching(backend, "overlap=8");
    settings.period_samples = APART;
    settings.periods = GROUPS - 1;
    outcome found = trial_run(&settings, &signal);
    expect_paths(&found, paths, PATHS, 1);
    outcome_free(&found);
    scene_free(&signal);
}

ON_FAST_BACKENDS(overlap, stops_at_a_gap_and_at_the_ends) {
    const path pair[] = {{0, 0, 0}, {40, 1, -20}};
    scene signal = groups_of(pair, 2, 1e-2);
    scene_add_gap(&signal, FIRST, 0);
    scene_add_gap(&signal, FIRST + APART + 40 + LENGTH, 0);
    signal.count = FIRST + (GROUPS - 1) * APART + 40 + LENGTH;
    const trial settings = searching(backend, "overlap=4");
    outcome found = trial_run(&settings, &signal);
    cr_expect_eq(outcome_count(&found, PEAKTAG_EVENT_PEAK), 2UL * GROUPS);
    for (size_t i = 0; i < GROUPS; i++)
        cr_expect(outcome_peak_at(&found, FIRST + i * APART) &&
                  outcome_peak_at(&found, FIRST + i * APART + 40));
    outcome_free(&found);
    scene_free(&signal);
}

/* The pulls would wait for ever if the delay were longer than it is said to be. */
ON_FAST_BACKENDS(overlap, keeps_to_its_delay_and_serves_a_look_back) {
    scene signal = groups_of(paths, PATHS, 1e-2);
    const trial settings = searching(backend, "overlap=8");
    peaktag *instance = trial_open(&settings, &signal);
    peaktag_info info = {.size = sizeof info};
    peaktag_get_info(instance, &info);
    peaktag_event events[GROUPS * PATHS + 1];
    peaktag_output out = {sizeof out, events, 1, sizeof *events};
    for (size_t pushed = 0, taken = 0; pushed + 100 <= signal.count;) {
        peaktag_push(instance, signal.samples + pushed, 100, &taken);
        pushed += taken;
        while (pushed > info.delay && out.horizon + info.steady_delay < pushed)
            cr_assert_eq(peaktag_pull(instance, &out, PEAKTAG_FOREVER), PEAKTAG_OK);
    }
    const peaktag_reference again = {sizeof again, "again",
                                     (const float *)signal.references->samples, LENGTH};
    peaktag_lookback asked = {sizeof asked, &again, .events = events,
                              .max_events = GROUPS * PATHS + 1, .event_size = sizeof *events};
    cr_assert_eq(peaktag_look_back(instance, &asked), PEAKTAG_OK);
    expect_paths(&(outcome){events, asked.event_count}, paths, PATHS, GROUPS);
    peaktag_close(instance);
    scene_free(&signal);
}

Test(overlap, is_from_1_to_64) {
    scene signal = groups_of(paths, 0, 1);
    peaktag *instance = NULL;
    expect_error(open_with(&signal, "overlap=0", &instance), PEAKTAG_ERROR_SETTINGS, "overlap");
    expect_error(open_with(&signal, "overlap=65", &instance), PEAKTAG_ERROR_SETTINGS, "64");
    scene_free(&signal);
}

/* A chirp just beyond a candidate's reach fits at its edge. In a train, one that is a sample late
 * and 490 Hz higher is nearly the same signal. */
ON_FAST_BACKENDS(overlap, a_repeating_chirp_gives_one_event_each_time) {
    enum { CHIRP = 1024, REPEATS = 40 };
    scene signal = scene_create(420, (size_t)CHIRP * REPEATS, 1, 0.1);
    const scene_reference *chirp = scene_add_reference(&signal, CHIRP);
    for (size_t k = 0; k < CHIRP; k++)
        chirp->samples[k] =
            (float complex)cexp(I * M_PI / 2 * pow((double)k - CHIRP / 2.0, 2) / CHIRP);
    for (size_t place = 0; place < signal.count; place += CHIRP)
        scene_plant(&signal, 0, chirp, place, 1, 0);
    outcome found = trial_run(&(trial){backend, .more = "overlap=64"}, &signal);
    cr_assert_eq(found.count, REPEATS, "%zu events", found.count);
    for (size_t i = 0; i < REPEATS; i++)
        cr_expect_leq(llabs((int64_t)(found.events[i].offset - i * CHIRP)), 1);
    outcome_free(&found);
    scene_free(&signal);
}

/* The joint fit may hide the first signal that was found, and keep the others. */
ON_FAST_BACKENDS(overlap, close_paths_over_a_fixed_threshold_always_give_a_peak) {
    enum { TRIALS = 300, EVERY = 2000 };
    scene signal = scene_create(1, (TRIALS + 1ULL) * EVERY, 1, 0.05);
    scene_add_shaped(&signal, 64, 4);
    for (size_t i = 0; i < TRIALS; i++) {
        double time = ((double)i + 0.5) * EVERY;
        for (size_t k = 0; k < 2 + i % 2; k++) {
            const double gain = 0.4 + 0.6 * scene_uniform(&signal);
            scene_send(&signal, 0, 64, 4, time, gain * cexp(2 * M_PI * I * scene_uniform(&signal)),
                       0);
            time += 1 + 6 * scene_uniform(&signal);
        }
    }
    outcome found = trial_run(&(trial){backend, .threshold = 0.3, .more = "overlap=3"}, &signal);
    bool has_peak[TRIALS + 1] = {0};
    for (size_t i = 0; i < found.count; i++)
        has_peak[found.events[i].offset / EVERY] = true;
    for (size_t i = 0; i < TRIALS; i++)
        cr_expect(has_peak[i], "trial %zu", i);
    outcome_free(&found);
    scene_free(&signal);
}
