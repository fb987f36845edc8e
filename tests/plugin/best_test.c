/* report = "best", on every back end, against the definition. */
#include <math.h>

#include "tests/support/definition.h"

TestSuite(best, .timeout = PATIENCE);

ON_EVERY_BACKEND(best, a_burst_is_best_until_it_leaves_the_history) {
    for (size_t paced = 0; paced < 3; paced++) {
        scene signal = scene_create(20, 128 * 60 + 50, 1, 1);
        scene_plant(&signal, 0, scene_add_reference(&signal, 1024), 1000, 1, 0);
        const trial settings = {backend,
                                .frame = 128,
                                .history = 16,
                                .best = true,
                                .push = paced ? 128 : 0,
                                .paced = paced,
                                .more = paced == 2 ? "wait=spin" : ""};
        outcome found = trial_run(&settings, &signal);
        definition_check(&settings, &signal, &found);
        cr_assert_eq(found.count, 54);
        for (size_t i = 0; i < found.count; i++)
            cr_assert_eq(found.events[i].offset == 1000,
                         found.events[i].frame >= 15 && found.events[i].frame <= 23);
        outcome_free(&found);
        scene_free(&signal);
    }
}

ON_EVERY_BACKEND(best, with_a_grid_channels_and_a_gap) {
    const uint32_t frames[] = {100, 512, 700};
    for (size_t i = 0; i < 6; i++) {
        scene signal = scene_create(21, 5000, 1 + i % 2, 1);
        scene_plant(&signal, 0, scene_add_reference(&signal, 333), 3500, 1, 1e-3);
        scene_add_gap(&signal, 2222, 12345);
        const trial settings = {backend,        .frame = frames[i / 2], .history = 5,
                                .lowest = -1e3, .highest = 1e3,         .best = true,
                                .push = 100,    .paced = true};
        cr_assert_gt(definition_holds(&settings, &signal), 5);
        scene_free(&signal);
    }
}

ON_FAST_BACKENDS(best, a_reference_as_long_as_the_history) {
    enum { LENGTH = 512 * 256 };
    scene signal = scene_create(22, LENGTH + 2100, 1, 1);
    scene_plant(&signal, 0, scene_add_reference(&signal, LENGTH), 900, 0.1, 0);
    const trial settings = {backend, .best = true, .push = 512, .paced = true};
    cr_assert_eq(definition_holds(&settings, &signal), 6);
    scene_free(&signal);
}

ON_FAST_BACKENDS(best, a_long_reference_on_a_grid_frame_by_frame) {
    enum { LENGTH = 20001 };
    scene signal = scene_create(23, LENGTH + 3000, 1, 1);
    scene_plant(&signal, 0, scene_add_reference(&signal, LENGTH), 1700, 0.2, 950 / RATE);
    const trial settings = {backend,     .frame = 200, .lowest = -1500, .highest = 1500,
                            .step = 500, .best = true, .push = 400,     .paced = true};
    cr_assert_eq(definition_holds(&settings, &signal), 16);
    scene_free(&signal);
}

/* On a GPU, a spinning instance's kernel waits 3 ms for the next frame, and then gives up. */
ON_FAST_BACKENDS(best, a_frame_may_come_at_any_time) {
    enum { FRAMES = 300 };
    scene signal = scene_create(25, 128 * FRAMES, 1, 1);
    scene_add_reference(&signal, 100);
    signal.samples[20000] = NAN;
    const trial settings = {backend,     .frame = 128,  .history = 1,     .best = true,
                            .push = 128, .paced = true, .pause_us = 2900, .more = "wait=spin"};
    outcome found = trial_run(&settings, &signal);
    definition_check(&settings, &signal, &found);
    cr_assert_eq(found.count, FRAMES);
    cr_assert_eq(found.info.non_finite, 1);
    outcome_free(&found);
    scene_free(&signal);
}

ON_EVERY_BACKEND(best, silence_gives_the_earliest_lag) {
    scene signal = scene_create(24, 1280, 1, 0);
    scene_add_reference(&signal, 50);
    const trial settings = {backend, .frame = 128, .history = 2, .best = true};
    outcome found = trial_run(&settings, &signal);
    cr_assert_eq(found.count, 10);
    for (size_t j = 0; j < 10; j++) {
        cr_assert_eq(found.events[j].offset, j < 2 ? 0 : (j - 2) * 128);
        cr_assert_eq(found.events[j].score, 0);
    }
    outcome_free(&found);
    scene_free(&signal);
}
