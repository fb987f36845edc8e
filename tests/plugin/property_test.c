/* Draws settings, signals, stages, pushes, gaps and changes of reference, and checks each against
 * the definition. DRAWS sets how many; a failure's seed is the last that --verbose shows. */
#include <criterion/logging.h>
#include <math.h>

#include "tests/support/staged.h"

TestSuite(property, .timeout = 5 * PATIENCE);

static size_t between(scene *random, double least, double most) {
    return (size_t)(least * pow(most / least, scene_uniform(random)));
}

static bool one_in(scene *random, size_t chances) {
    return scene_below(random, chances) == 0;
}

static void draw_references(scene *signal, const trial *settings) {
    size_t length = 0;
    for (size_t count = 1 + scene_below(signal, 3), i = 0; i < count; i++) {
        const bool same_length = i > 0 && one_in(signal, 2);
        length = same_length ? length : between(signal, 8, 1500);
        scene_reference *each = scene_add_reference(signal, length);
        if (same_length && !settings->best && one_in(signal, 2))
            each->added_at = 1 + scene_below(signal, signal->count / 2);
        if (!settings->best && one_in(signal, 4))
            each->removed_at = signal->count / 2 + 1 + scene_below(signal, signal->count / 3);
        for (size_t bursts = scene_below(signal, 6); bursts > 0; bursts--) {
            const uint32_t channel = (uint32_t)scene_below(signal, signal->channels);
            const size_t place = scene_below(signal, signal->count);
            const double complex gain = 0.2 * scene_gaussian(signal);
            scene_plant(signal, channel, each, place, gain, settings->highest / RATE);
        }
    }
}

static trial draw_settings(scene *random, const char *backend) {
    static const char *const formats[] = {"cf32", "ci16", "ci8", "cu8", "rf32", "ri16", "ri8"};
    trial settings = {backend, .format = formats[scene_below(random, 7)]};
    settings.frame =
        (uint32_t)(one_in(random, 2) ? 128U << scene_below(random, 3) : between(random, 16, 900));
    settings.history = 1500 / settings.frame + 1 + (uint32_t)scene_below(random, 20);
    settings.best = one_in(random, 4);
    settings.scores = !settings.best && one_in(random, 2);
    settings.threshold = settings.best ? 0 : 1 / (double)between(random, 2, 300);
    settings.spacing = one_in(random, 2) ? 0 : (uint32_t)between(random, 1, 2000);
    settings.lowest = settings.highest =
        one_in(random, 2) ? 0 : 4e5 * (scene_uniform(random) - 0.5);
    if (one_in(random, 2)) {
        settings.step = (double)between(random, 50, 5000);
        settings.highest += settings.step * 5 * scene_uniform(random);
    }
    if (!settings.best && one_in(random, 3)) {
        settings.period = (double)between(random, 20, 1200);
        settings.period += one_in(random, 2) ? scene_uniform(random) : 0;
        settings.looks = (uint32_t)between(random, 2, 8);
    }
    settings.paced = one_in(random, 2);
    settings.more = one_in(random, 2) ? "wait=spin" : "";
    settings.push = settings.paced && one_in(random, 2)
                        ? settings.frame
                        : between(random, settings.paced ? 100 : 1, 3000);
    return settings;
}

/* Returns how many peaks or best lags there were. */
static size_t check_behind_stages(trial settings, scene *signal, scene *random) {
    probe probes[3] = {0};
    peaktag_stage_entry stages[3];
    const size_t on_samples = one_in(random, 3) ? 1 + scene_below(random, 2) : 0;
    for (size_t i = 0; i < on_samples; i++) {
        probes[i].back = (uint32_t)between(random, 1, 900) - 1;
        probes[i].ahead = (uint32_t)between(random, 1, 900) - 1;
        stages[i] = probe_on_samples("echo", &probes[i]);
    }
    stages[on_samples] = probe_on_scores("unchanged", &probes[on_samples]);
    settings.stages = stages;
    settings.stage_count = on_samples + one_in(random, 5);
    outcome found = trial_run(&settings, signal);
    staged_check(&settings, signal, &found, probes, on_samples);
    outcome_free(&found);
    return found.count - signal->gap_count;
}

static void property_random_trials_meet_the_definition(const char *backend);
ON_BACKEND(property, random_trials_meet_the_definition, device_input,
           "backend=cuda cuda.input=device")

ON_EVERY_BACKEND(property, random_trials_meet_the_definition) {
    const char *asked = getenv("DRAWS");
    const uint64_t draws = asked ? strtoull(asked, NULL, 10) : 40;
    size_t events = 0;
    for (uint64_t seed = 1; seed <= draws; seed++) {
        cr_log_info("seed %lu", seed);
        scene random = {.random = seed << 20};
        const trial settings = draw_settings(&random, backend);
        const size_t count = between(&random, 1000, 9000);
        scene signal = scene_create(seed, count, one_in(&random, 3) ? 2 : 1, 0.1);
        draw_references(&signal, &settings);
        for (size_t place = 0; one_in(&random, 3) && signal.gap_count < 3;) {
            place += 1 + scene_below(&random, count / 4);
            scene_add_gap(&signal, place, between(&random, 1, 1e10) - 1);
        }
        events += check_behind_stages(settings, &signal, &random);
        scene_free(&signal);
    }
    cr_assert_gt(events, draws);
}
