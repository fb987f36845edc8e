/* report = "peaks", on every back end, against the definition. */
#include <math.h>

#include "tests/support/definition.h"

TestSuite(peaks, .timeout = PATIENCE);

ON_EVERY_BACKEND(peaks, first_and_last_sample_and_back_to_back) {
    scene signal = scene_create(1, 5003, 1, 0.3);
    const scene_reference *sync = scene_add_reference(&signal, 127);
    const size_t places[] = {0, 127, 254, 2000, 5003 - 127};
    for (size_t i = 0; i < 5; i++)
        scene_plant(&signal, 0, sync, places[i], 1, 0);
    const trial settings = {backend, .threshold = 0.4, .scores = true};
    outcome found = trial_run(&settings, &signal);
    definition_check(&settings, &signal, &found);
    cr_assert_eq(found.count, 5);
    for (size_t i = 0; i < 5; i++)
        cr_assert_eq(found.events[i].offset, places[i]);
    outcome_free(&found);
    scene_free(&signal);
}

/* Bursts an odd distance apart meet every place in a frame, and some meet the ring's end. */
ON_EVERY_BACKEND(peaks, across_every_frame_and_ring_boundary) {
    enum { LENGTH = 32, APART = 33 };
    scene signal = scene_create(2, 0, 1, 0);
    scene_add_reference(&signal, LENGTH);
    const trial settings = {backend, .threshold = 0.7, .history = 16, .push = 1000000};
    peaktag *instance = trial_open(&settings, &signal);
    peaktag_info info = {.size = sizeof info};
    peaktag_get_info(instance, &info);
    scene_free(&signal);

    signal = scene_create(2, 0, 1, 0);
    const scene_reference *sync = scene_add_reference(&signal, LENGTH);
    signal.count = info.ring + 1100000;
    free(signal.samples);
    signal.samples = calloc(signal.count, sizeof *signal.samples);
    const size_t bursts = signal.count / APART;
    for (size_t i = 0; i < bursts; i++)
        memcpy(signal.samples + i * APART, sync->samples, LENGTH * sizeof *sync->samples);
    outcome found = trial_run_on(&settings, &signal, instance);
    peaktag_close(instance);
    cr_assert_eq(found.count, bursts);
    for (size_t i = 0; i < bursts; i++)
        if (found.events[i].offset != i * APART || found.events[i].score < 1 - 1e-4)
            cr_assert_fail("burst %zu is at %lu", i, found.events[i].offset);
    outcome_free(&found);
    scene_free(&signal);
}

ON_EVERY_BACKEND(peaks, beside_a_burst_60_db_stronger) {
    scene signal = scene_create(3, 9000, 1, 3e-4);
    const scene_reference *sync = scene_add_reference(&signal, 200);
    for (size_t i = 0; i < 3; i++)
        scene_plant(&signal, 0, sync, 3800 + 200 * i, i == 1 ? 1 : 1e-3, 0);
    trial settings = {backend, .threshold = 0.5, .scores = true};
    cr_assert_eq(definition_holds(&settings, &signal), 3);
    settings.push = 512;
    settings.paced = true;
    cr_assert_eq(definition_holds(&settings, &signal), 3);
    scene_free(&signal);
}

ON_EVERY_BACKEND(peaks, silence_scores_zero) {
    scene signal = scene_create(4, 6000, 1, 0);
    const scene_reference *sync = scene_add_reference(&signal, 100);
    const trial settings = {backend, .threshold = 0.3, .scores = true};
    cr_assert_eq(definition_holds(&settings, &signal), 0);
    scene_plant(&signal, 0, sync, 1500, 1000, 0);
    cr_assert_eq(definition_holds(&settings, &signal), 1);
    scene_free(&signal);
}

ON_EVERY_BACKEND(peaks, any_size_of_push) {
    scene signal = scene_create(5, 20000, 1, 1);
    const scene_reference *sync = scene_add_reference(&signal, 64);
    for (size_t place = 300; place < 19000; place += 1021)
        scene_plant(&signal, 0, sync, place, 2, 0);
    const size_t pushes[] = {1, 509, 1000000};
    for (size_t i = 0; i < 3; i++) {
        const trial settings = {backend, .threshold = 0.4, .push = pushes[i], .paced = i == 1};
        cr_assert_eq(definition_holds(&settings, &signal), 19);
    }
    scene_free(&signal);
}

ON_EVERY_BACKEND(peaks, indices_past_2_to_the_32_and_no_peak_across_a_gap) {
    scene signal = scene_create(6, 9000, 1, 0.1);
    const scene_reference *sync = scene_add_reference(&signal, 100);
    scene_add_gap(&signal, 1000, (1ULL << 32) - 3050);
    scene_add_gap(&signal, 6000, 1ULL << 45);
    const size_t places[] = {900, 1000, 3000, 5950, 7000};
    for (size_t i = 0; i < 5; i++)
        scene_plant(&signal, 0, sync, places[i], 1, 0);
    trial settings = {backend, .threshold = 0.5, .scores = true};
    cr_assert_eq(definition_holds(&settings, &signal), 4);
    settings.push = 300;
    settings.paced = true;
    cr_assert_eq(definition_holds(&settings, &signal), 4);
    scene_free(&signal);
}

ON_EVERY_BACKEND(peaks, every_format) {
    const char *formats[] = {"cf32", "ci16", "ci8", "cu8", "rf32", "ri16", "ri8"};
    for (size_t i = 0; i < 14; i++) {
        scene signal = scene_create(7, 3001, 1, 0.05);
        scene_plant(&signal, 0, scene_add_reference(&signal, 255), 1234, 0.5, 0);
        const trial settings = {backend,        formats[i / 2],      .threshold = 0.2,
                                .scores = true, .push = i % 2 * 333, .paced = i % 2};
        cr_assert_eq(definition_holds(&settings, &signal), 1, "%s", formats[i / 2]);
        scene_free(&signal);
    }
}

ON_EVERY_BACKEND(peaks, references_of_several_lengths_on_several_channels) {
    scene signal = scene_create(8, 6000, 3, 0.1);
    const size_t lengths[] = {24, 300, 300, 1100};
    for (uint32_t i = 0; i < 4; i++)
        scene_plant(&signal, i % 3, scene_add_reference(&signal, lengths[i]), 1000 * i + 7, 1, 0);
    const trial settings = {backend, .threshold = 0.8, .scores = true};
    cr_assert_eq(definition_holds(&settings, &signal), 4);
    scene_free(&signal);
}

ON_EVERY_BACKEND(peaks, the_shortest_reference) {
    scene signal = scene_create(9, 4000, 1, 1);
    scene_add_reference(&signal, 8);
    const trial settings = {backend, .threshold = 0.5, .scores = true};
    cr_assert_gt(definition_holds(&settings, &signal), 10);
    scene_free(&signal);
}

ON_EVERY_BACKEND(peaks, frequency_is_refined_off_the_grid) {
    const double steps[] = {0, 700, 90};
    for (size_t i = 0; i < 3; i++) {
        scene signal = scene_create(10, 2500, 1, 0.02);
        const scene_reference *sync = scene_add_reference(&signal, i < 2 ? 256 : 64);
        scene_plant(&signal, 0, sync, 100, 0.5 * I, 103456 / RATE);
        scene_plant(&signal, 0, sync, 1500, 2, 88111 / RATE);
        const trial settings = {backend,          .threshold = 0.5, .lowest = 85e3,
                                .highest = 110e3, .step = steps[i], .scores = true};
        outcome found = trial_run(&settings, &signal);
        definition_check(&settings, &signal, &found);
        const double within = 0.02 * RATE / (double)sync->length;
        cr_assert_float_eq(outcome_peak_at(&found, 100)->frequency, 103456, within);
        cr_assert_float_eq(outcome_peak_at(&found, 100)->phase, M_PI / 2, 0.05);
        cr_assert_float_eq(outcome_peak_at(&found, 1500)->frequency, 88111, within);
        cr_assert_float_eq(outcome_peak_at(&found, 1500)->gain, 2, 0.02);
        outcome_free(&found);
        scene_free(&signal);
    }
}

ON_EVERY_BACKEND(peaks, every_lag_passes_a_low_threshold) {
    scene signal = scene_create(11, 12000, 1, 1);
    scene_add_reference(&signal, 16);
    trial settings = {backend, .threshold = 1e-12, .spacing = 1};
    cr_assert_eq(definition_holds(&settings, &signal), 12000 - 15);
    settings.spacing = 700;
    cr_assert_gt(definition_holds(&settings, &signal), 4);
    scene_free(&signal);
}

ON_EVERY_BACKEND(peaks, a_dwell_has_the_phase_of_its_first_period_and_the_rms_gain_of_all) {
    scene signal = scene_create(31, 1000, 1, 0.01);
    const scene_reference *code = scene_add_reference(&signal, 200);
    const double complex gains[] = {cexp(0.7 * I), 2 * cexp(-2 * I), 2 * cexp(2.5 * I)};
    for (size_t period = 0; period < 3; period++)
        scene_plant(&signal, 0, code, 30 + 250 * period, gains[period], 0);
    outcome found = trial_run(
        &(trial){backend, .threshold = 0.5, .period_samples = 250, .periods = 3}, &signal);
    cr_assert_eq(found.count, 1);
    cr_assert_float_eq(outcome_peak_at(&found, 30)->phase, 0.7, 0.01);
    cr_assert_float_eq(outcome_peak_at(&found, 30)->gain, sqrt(3), 0.01);
    outcome_free(&found);
    scene_free(&signal);
}

/* A stretch starts at index 17, so the first whole dwell is the one at 600. */
ON_EVERY_BACKEND(peaks, a_sample_that_is_not_finite_is_counted_before_the_first_dwell_too) {
    scene signal = scene_create(32, 2000, 1, 0.1);
    scene_add_reference(&signal, 50);
    scene_add_gap(&signal, 10, 7);
    signal.samples[100] = NAN;
    outcome found = trial_run(
        &(trial){backend, .threshold = 0.5, .period_samples = 200, .periods = 3}, &signal);
    cr_assert_eq(found.info.non_finite, 1);
    outcome_free(&found);
    scene_free(&signal);
}

ON_EVERY_BACKEND(peaks, samples_that_are_not_finite_count_as_zero) {
    for (size_t paced = 0; paced < 2; paced++) {
        scene signal = scene_create(12, 5000, 1, 0.1);
        scene_plant(&signal, 0, scene_add_reference(&signal, 100), 2000, 1, 0);
        signal.samples[0] = NAN;
        signal.samples[2050] = INFINITY;
        ((float *)&signal.samples[4999])[1] = -INFINITY;
        const trial settings = {backend, .threshold = 0.5, .scores = true, .push = paced * 512,
                                .paced = paced};
        outcome found = trial_run(&settings, &signal);
        definition_check(&settings, &signal, &found);
        cr_assert_eq(found.count, 1);
        cr_assert_eq(found.info.non_finite, 3);
        outcome_free(&found);
        scene_free(&signal);
    }
}

ON_FAST_BACKENDS(peaks, every_size_of_transform) {
    const char *sizes[] = {"fft_size=512",    "fft_size=1024",  "fft_size=2048",  "fft_size=4096",
                           "fft_size=8192",   "fft_size=16384", "fft_size=32768", "fft_size=65536",
                           "fft_size=131072", "fft_size=262144"};
    for (size_t i = 0; i < 2 * sizeof sizes / sizeof *sizes; i++) {
        scene signal = scene_create(13, 40000, 1, 1);
        scene_plant(&signal, 0, scene_add_reference(&signal, 101), 777, 3, 0.004);
        const trial settings = {backend,
                                .threshold = 0.2,
                                .lowest = -4e3,
                                .highest = 4e3,
                                .step = 3907,
                                .period_samples = i % 2 * 9000.5,
                                .periods = i % 2 * 2,
                                .scores = true,
                                .more = sizes[i / 2]};
        cr_assert_eq(definition_holds(&settings, &signal), 1);
        scene_free(&signal);
    }
}

ON_FAST_BACKENDS(peaks, a_grid_of_more_than_256_frequencies) {
    const char *sizes[] = {"", "fft_size=32768"};
    for (size_t i = 0; i < 2; i++) {
        scene signal = scene_create(16, 3000, 1, 0.3);
        scene_plant(&signal, 0, scene_add_reference(&signal, 64), 2000, 1, 0.29);
        const trial settings = {backend,      .threshold = 0.5, .lowest = -3e5,  .highest = 3e5,
                                .step = 1000, .scores = true,   .more = sizes[i]};
        cr_assert_eq(definition_holds(&settings, &signal), 1);
        scene_free(&signal);
    }
}

ON_FAST_BACKENDS(peaks, a_reference_of_a_million_samples) {
    enum { LENGTH = 1 << 20 };
    scene signal = scene_create(14, LENGTH + 600, 1, 1);
    scene_plant(&signal, 0, scene_add_reference(&signal, LENGTH), 333, 0.02, 0);
    const trial settings = {backend, .threshold = 1e-4, .scores = true};
    cr_assert_eq(definition_holds(&settings, &signal), 1);
    scene_free(&signal);
}

ON_EVERY_BACKEND(peaks, dwells_dig_out_a_weak_signal) {
    const double periods[] = {300, 300.37};
    for (size_t i = 0; i < 2; i++) {
        scene signal = scene_create(15, 20000, 1, 1);
        const scene_reference *code = scene_add_reference(&signal, 300);
        for (int k = 0; k < 66; k++) /* the last lag of a period, where spacing wraps round */
            scene_plant(&signal, 0, code, 299 + (size_t)round(k * periods[i]), 0.15, 1e-3);
        const trial settings = {backend,        .threshold = 0.013,           .lowest = -2e3,
                                .highest = 2e3, .period_samples = periods[i], .periods = 20,
                                .scores = true};
        cr_assert_eq(definition_holds(&settings, &signal), 3);
        scene_free(&signal);
    }
}
