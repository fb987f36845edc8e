/* Draws settings, signals, stages, pushes, gaps and changes of reference, and checks each against
 * the definition. DRAWS sets how many; a failure's seed is the last that --verbose shows. */
#include <criterion/logging.h>
#include <math.h>
#include <stdio.h>

#include "tests/support/staged.h"

TestSuite(property, .timeout = 5 * PATIENCE);

static uint64_t draws_asked(void) {
    const char *asked = getenv("DRAWS");
    return asked ? strtoull(asked, NULL, 10) : 40;
}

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
        settings.period_samples = (double)between(random, 20, 1200);
        settings.period_samples += one_in(random, 2) ? scene_uniform(random) : 0;
        settings.periods = (uint32_t)between(random, 2, 8);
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
    const uint64_t draws = draws_asked();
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

/* The references are short, which keeps the direct evaluation quick. */
static size_t check_long_stream(const char *backend, uint64_t seed) {
    scene random = {.random = seed << 24}, empty = scene_create(seed, 0, 1, 0);
    trial settings = draw_settings(&random, backend);
    settings.best = seed % 3 == 0;
    settings.scores = !settings.best;
    settings.threshold = settings.best ? 0 : 0.45;
    settings.periods = seed % 3 == 1 ? 2 : 0;
    settings.period_samples = settings.periods ? 1000 + 500 * scene_uniform(&random) : 0;
    settings.highest = settings.lowest + (settings.periods ? 2e4 : 0);
    settings.step = 0;
    settings.paced = false;
    settings.push = between(&random, 1000, 50000);
    settings.more = "threads=1"; /* or the ring would grow with the cores */

    const size_t length = between(&random, 10, 16);
    scene_add_reference(&empty, length);
    peaktag *instance = trial_open(&settings, &empty);
    peaktag_info info = {.size = sizeof info};
    peaktag_get_info(instance, &info);
    peaktag_close(instance);
    scene_free(&empty);

    scene signal = scene_create(seed, info.ring + info.ring / 4 + 1, 1, 0.1);
    const scene_reference *sync = scene_add_reference(&signal, length);
    for (size_t place = 0; place < signal.count; place += between(&random, 100, 4000))
        for (size_t period = 0; period < (settings.periods ? 2 : 1); period++)
            scene_plant(&signal, 0, sync, place + period * (size_t)settings.period_samples, 0.4,
                        settings.highest / RATE);
    scene_add_gap(&signal, 1 + scene_below(&random, info.ring / 8), between(&random, 1, 1e10));
    const size_t events = definition_holds(&settings, &signal);
    scene_free(&signal);
    return events;
}

ON_EVERY_BACKEND(property, streams_that_go_round_the_ring_meet_the_definition) {
    for (uint64_t seed = 1; seed <= 3 * (1 + draws_asked() / 200); seed++) {
        cr_log_info("seed %lu", seed);
        cr_assert_gt(check_long_stream(backend, seed), 0);
    }
}

enum { BURSTS = 3, LONGEST_BURST = 400 };

/* Bursts 8 dB over the noise, each alone in a slot of its own: two dwells, if there are any. */
static scene draw_lone_bursts(trial *settings, scene *random, size_t places[BURSTS]) {
    const uint32_t periods = settings->periods = settings->periods ? 2 + settings->periods % 2 : 0;
    settings->period_samples += periods ? LONGEST_BURST : 0;
    const double slot = periods ? 2 * periods * settings->period_samples : 2000 + settings->spacing;
    scene signal = scene_create(random->random, (size_t)(BURSTS * slot) + LONGEST_BURST,
                                one_in(random, 3) ? 2 : 1, 0.1);
    for (size_t count = 1 + scene_below(random, 2); count > 0; count--)
        scene_add_reference(&signal, between(random, 100, LONGEST_BURST));
    for (size_t i = 0; i < BURSTS; i++) {
        const size_t lag =
            1 + scene_below(random, periods ? (size_t)settings->period_samples - 2 : 1000);
        places[i] = (size_t)round((double)i * slot) + lag;
        for (uint32_t period = 0; period < (periods ? periods : 1); period++)
            scene_plant(&signal, i % signal.channels,
                        &signal.references[i % signal.reference_count],
                        (size_t)round((double)i * slot + period * settings->period_samples) + lag,
                        0.25, (settings->lowest + settings->highest) / 2 / RATE);
    }
    if (!periods && one_in(random, 2))
        scene_add_gap(&signal, (size_t)slot, between(random, 1, 1e10));
    return signal;
}

static bool has_peak(const outcome *found, uint64_t offset, uint32_t channel, const char *name) {
    for (const peaktag_event *each = found->events; each < found->events + found->count; each++)
        if (each->offset == offset && each->channel == channel && each->reference == name)
            return true;
    return false;
}

ON_EVERY_BACKEND(property, a_pfa_finds_lone_bursts_and_little_else_however_it_is_run) {
    double false_peaks = 0, allowed = 0;
    for (uint64_t seed = 1; seed <= (draws_asked() + 3) / 4; seed++) {
        cr_log_info("seed %lu", seed);
        scene random = {.random = seed << 28};
        trial settings = draw_settings(&random, backend);
        settings.best = settings.scores = false;
        settings.threshold = 0;
        settings.pfa = 1 / (double)between(&random, 3e3, 1e7);
        char more[64];
        (void)snprintf(more, sizeof more, "%s overlap=%zu", settings.more,
                       one_in(&random, 2) ? 1 : between(&random, 2, 65));
        settings.more = more;
        size_t places[BURSTS];
        scene signal = draw_lone_bursts(&settings, &random, places);
        outcome found = trial_run(&settings, &signal);
        definition_check(&settings, &signal, &found);
        for (size_t i = 0; i < BURSTS; i++)
            cr_assert(has_peak(&found, scene_index(&signal, places[i]), i % signal.channels,
                               signal.references[i % signal.reference_count].name),
                      "the burst at %zu was missed", places[i]);
        false_peaks += (double)(outcome_count(&found, PEAKTAG_EVENT_PEAK) - BURSTS);
        allowed += settings.pfa * (double)(signal.count * signal.channels * signal.reference_count);

        settings.backend = "backend=liquid";
        settings.push = between(&random, 100, 3000);
        settings.paced = false;
        outcome other = trial_run(&settings, &signal);
        expect_same_events(&found, &other, 1e-4);
        outcome_free(&other);
        outcome_free(&found);
        scene_free(&signal);
    }
    cr_log_info("%.0f false peaks, where the rates allow %.1f", false_peaks, allowed);
    cr_assert_leq(false_peaks, 2 * allowed + 3 * sqrt(allowed) + 1);
}
