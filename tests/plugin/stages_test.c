/* The user's stages, on every back end. The property test draws them too. */
#include "tests/support/staged.h"

TestSuite(stages, .timeout = PATIENCE);

static scene bursts(size_t count) {
    scene signal = scene_create(160, count, 1, 0.3);
    for (size_t i = 0; i < 2; i++) {
        const scene_reference *sync = scene_add_reference(&signal, 128);
        for (size_t place = 500 * i; place + 128 <= count; place += 1000)
            scene_plant(&signal, 0, sync, place, 1, 0);
    }
    return signal;
}

/* The stream goes round the ring, with the default threshold and bursts at both of its ends. */
ON_FAST_BACKENDS(stages, tags_stay_on_their_samples_behind_a_delay) {
    const size_t last = 9000000;
    scene signal = bursts(last + 128);
    probe probes[] = {{.back = 700, .ahead = 1500}, {.back = 1, .ahead = 33}};
    const peaktag_stage_entry stages[] = {probe_on_samples("a", probes),
                                          probe_on_samples("b", probes + 1)};
    outcome found = trial_run(&(trial){backend, .stages = stages, .stage_count = 2}, &signal);
    cr_assert_gt(found.info.samples, found.info.ring);
    scene staged = signal;
    staged.samples = staged_samples(&signal, probes, 2);
    outcome wanted = trial_run(&(trial){"backend=auto"}, &staged);
    expect_same_events(&found, &wanted, 1e-4);
    cr_assert_gt(outcome_peak_at(&found, 0)->score * outcome_peak_at(&found, last)->score, 0.5);
    cr_assert(probes->closes == 1 && probes->stops == probes->starts);
    free(staged.samples);
    outcome_free(&found);
    outcome_free(&wanted);
    scene_free(&signal);
}

ON_EVERY_BACKEND(stages, peaks_are_picked_from_the_scores_that_a_stage_leaves) {
    scene signal = bursts(9000);
    probe mask = {.from = 2500, .until = 6500};
    const peaktag_stage_entry stage = probe_on_scores("mask", &mask);
    const trial settings = {backend,        .threshold = 0.3, .lowest = -9e3,  .highest = 9e3,
                            .scores = true, .stages = &stage, .stage_count = 1};
    outcome found = trial_run(&settings, &signal);
    cr_assert_eq(found.count, 18 - 4);
    for (size_t place = 0; place < signal.count; place += 500) {
        const bool is_r0 = place % 1000 == 0;
        const double weight = probe_weight(&mask, is_r0, (int64_t)place);
        const double score = definition_score(&signal, 0, &signal.references[!is_r0], place, 0);
        cr_assert_float_eq(found.scores[place], weight * score,
                           weight > 0 ? 1e-4 * weight * score : 0.1);
        if (weight > 0)
            cr_assert_float_eq(outcome_peak_at(&found, place)->score, score, 0.01);
    }
    outcome_free(&found);
    scene_free(&signal);
}

ON_EVERY_BACKEND(stages, looking_back_sees_what_they_made_and_a_reset_forgets_it) {
    scene signal = bursts(3000);
    probe echo = {.back = 40, .ahead = 30};
    const peaktag_stage_entry stage = probe_on_samples("echo", &echo);
    const trial settings = {backend, .threshold = 0.3, .stages = &stage, .stage_count = 1};
    peaktag *instance = trial_open(&settings, &signal);
    size_t taken = 0;
    peaktag_push(instance, signal.samples, 2900, &taken);
    peaktag_event events[4];
    const peaktag_reference late = {sizeof late, "late", (const float *)signal.references->samples,
                                    128};
    peaktag_lookback asked = {sizeof asked, &late, .events = events, .max_events = 4,
                              .event_size = sizeof *events};
    cr_assert_eq(peaktag_look_back(instance, &asked), PEAKTAG_OK);
    cr_assert(asked.lags == 2900 - 30 - 127 && asked.peaks == 3 && events[2].offset == 2000);
    scene staged = signal;
    staged.samples = staged_samples(&signal, &echo, 1);
    const double exact =
        definition_score(&staged, 0, signal.references, 2000, events[2].frequency / RATE);
    cr_assert_float_eq(events[2].score, exact, 1e-4 * exact);

    cr_assert_eq(peaktag_reset(instance), PEAKTAG_OK);
    outcome found = trial_run_on(&settings, &signal, instance);
    staged_check(&settings, &signal, &found, &echo, 1);
    peaktag_close(instance);
    free(staged.samples);
    outcome_free(&found);
    scene_free(&signal);
}

static void expect_refusal(const char *settings, const peaktag_stage_entry *stages, size_t count,
                           int code, const char *words) {
    scene signal = bursts(200);
    peaktag *instance = NULL;
    expect_error(open_with_stages(&signal, settings, stages, count, &instance), code, words);
    scene_free(&signal);
}

Test(stages, without_a_twin_or_the_samples_there_is_no_fallback) {
    probe alone = {.no_twin = true};
    const peaktag_stage_entry stage = probe_on_scores("alone", &alone);
    expect_refusal("sample_rate=1 cuda.library=none", &stage, 1, PEAKTAG_ERROR_BACKEND,
                   "no fallback to the CPU, as stage \"alone\" has no CPU twin");
    expect_refusal("sample_rate=1 backend=liquid", &stage, 1, PEAKTAG_ERROR_SETTINGS,
                   "stage \"alone\" has no CPU twin");
    cr_assert_eq(alone.closes, 2);
    expect_refusal("sample_rate=1 cuda.library=none cuda.input=device", NULL, 0,
                   PEAKTAG_ERROR_BACKEND, "no fallback to the CPU, as cuda.input");
}

Test(stages, past_a_limit_each_that_was_made_is_closed) {
    probe plain = {0}, long_one = {.back = 1 << 20, .ahead = 1};
    peaktag_stage_entry stages[17];
    for (size_t i = 0; i < 17; i++)
        stages[i] = probe_on_samples("plain", &plain);
    expect_refusal("sample_rate=1", stages, 17, PEAKTAG_ERROR_SETTINGS, "over 16");
    stages[1] = probe_on_samples("long", &long_one);
    expect_refusal("sample_rate=1", stages, 2, PEAKTAG_ERROR_SETTINGS, "\"long\": its `history`");
    cr_assert(plain.closes == 17 && long_one.closes == 1);
    stages[0].make = NULL;
    expect_refusal("sample_rate=1", stages, 1, PEAKTAG_ERROR_USAGE, "`make`");
}

Test(stages, a_twin_that_fails_is_named) {
    for (int on_scores = 0; on_scores < 2; on_scores++) {
        scene signal = bursts(19000);
        probe broken = {.fault = PROBE_REFUSES, .blocks = 3};
        const peaktag_stage_entry stage =
            (on_scores ? probe_on_scores : probe_on_samples)("broken", &broken);
        peaktag *instance =
            trial_open(&(trial){"backend=liquid", .stages = &stage, .stage_count = 1}, &signal);
        size_t taken = 0;
        peaktag_push(instance, signal.samples, signal.count, &taken);
        peaktag_event event;
        peaktag_output out = {sizeof out, &event, 1, sizeof event};
        expect_error(peaktag_pull(instance, &out, PEAKTAG_FOREVER), PEAKTAG_ERROR_BACKEND,
                     "stage \"broken\": told to refuse");
        peaktag_close(instance);
        scene_free(&signal);
    }
}
