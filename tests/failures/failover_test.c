/* The back end fails at each of its steps in turn. */
#include <dlfcn.h>
#include <math.h>
#include <stdio.h>

#include "tests/support/broadcast.h"
#include "tests/support/busy_scene.h"
#include "tests/support/staged.h"
#include "tests/support/word_scene.h"

TestSuite(failover, .timeout = PATIENCE);

enum { CALLS_TO_OPEN = 4 }; /* open, two banks, attach */

static const char *failing(const char *backend, int call) {
    static char settings[4200];
    char number[16];
    (void)snprintf(settings, sizeof settings,
                   "%s cuda.confirm=device cuda.timeout=%g fft_size=256 cuda.library=%s", backend,
                   getenv("HANG") ? 0.02 : PATIENCE, beside_the_tests("libfailing.so"));
    (void)snprintf(number, sizeof number, "%d", call);
    setenv("FAIL_AT", number, 1);
    return settings;
}

static scene two_banks(void) {
    scene signal = scene_create(140, 3000, 1, 0.3);
    for (size_t i = 0; i < 2; i++) {
        const scene_reference *sync = scene_add_reference(&signal, 40 + 30 * i);
        for (size_t place = 90 * i; place < signal.count; place += 200)
            scene_plant(&signal, 0, sync, place, 1, 0);
    }
    for (size_t place = 170; place < signal.count; place += 200)
        signal.samples[place] = NAN;
    scene_add_gap(&signal, 1580, 420);
    return signal;
}

static void fail_at_each_step(trial settings, int first_call) {
    scene signal = two_banks();
    int call = first_call;
    for (size_t faults = 1; faults > 0 || call <= CALLS_TO_OPEN; call++) {
        settings.backend = failing("backend=auto", call);
        outcome found = trial_run(&settings, &signal);
        definition_check(&settings, &signal, &found);
        faults = outcome_count(&found, PEAKTAG_EVENT_FAULT);
        cr_assert_leq(faults, 1);
        cr_assert_gt(found.count, 6);
        cr_assert_eq(found.info.non_finite, 15, "failing at call %d", call);
        outcome_free(&found);
    }
    cr_assert_gt(call, 15);
    scene_free(&signal);
}

Test(failover, peaks_are_neither_lost_nor_repeated) {
    fail_at_each_step((trial){.threshold = 0.4, .frame = 256, .scores = true}, 0);
}

Test(failover, nor_in_a_dwell) {
    fail_at_each_step((trial){.threshold = 0.4, .frame = 256, .period_samples = 200, .periods = 2},
                      0);
}

Test(failover, nor_are_best_lags) {
    fail_at_each_step((trial){.frame = 256, .history = 1, .best = true, .push = 256, .paced = true},
                      0);
}

Test(failover, a_back_end_that_stops_answering_has_failed) {
    setenv("HANG", "1", 1);
    fail_at_each_step((trial){.threshold = 0.4, .frame = 256}, CALLS_TO_OPEN);
}

Test(failover, a_job_that_runs_again_after_a_pause_has_not_hung) {
    scene signal = scene_create(144, 3000, 1, 0.3);
    scene_plant(&signal, 0, scene_add_reference(&signal, 40), 900, 1, 0);
    setenv("RERUN", "1100000", 1);
    const trial settings = {failing("backend=cuda", 1000000), .threshold = 0.5,
                            .more = "cuda.timeout=1"};
    outcome found = trial_run(&settings, &signal);
    cr_assert(found.count == 1 && found.events->offset == 900);
    outcome_free(&found);
    scene_free(&signal);
}

Test(failover, candidates_that_are_being_confirmed_move_to_the_cpu) {
    enum { PACKETS = 14 };
    scene signal = busy_scene(147, PACKETS);
    trial settings = {.frame = 2048, .more = "fft_size=1024"};
    int call = CALLS_TO_OPEN;
    for (size_t faults = 1; faults > 0; call++) {
        settings.backend = failing("backend=auto", call);
        outcome found = trial_run(&settings, &signal);
        faults = outcome_count(&found, PEAKTAG_EVENT_FAULT);
        cr_assert_eq(found.count, PACKETS + faults, "failing at call %d", call);
        for (size_t i = 0; i < PACKETS; i++)
            outcome_peak_at(&found, BUSY_FIRST + i * BUSY_APART);
        outcome_free(&found);
    }
    cr_assert_gt(call, 2 * PACKETS);
    scene_free(&signal);
}

static void fail_in_the_subbands(void) {
    enum { LENGTH = 480, BURSTS = 6 };
    scene signal = scene_create(145, (BURSTS + 1ULL) * 2 * LENGTH, 1, 0.3);
    const scene_reference *sync = scene_add_shaped(&signal, LENGTH / 8, 8);
    for (size_t i = 0; i < BURSTS; i++)
        scene_plant(&signal, 0, sync, 100 + i * 2 * LENGTH, 1, i % 2 ? 0.25 : -0.25);
    signal.samples[900] = NAN;
    scene_add_gap(&signal, 6 * LENGTH, 11);
    trial settings = {"backend=liquid", .more = "carriers=-2.5e5,2.5e5", .push = 1000};
    outcome due = trial_run(&settings, &signal);
    cr_assert_eq(outcome_count(&due, PEAKTAG_EVENT_PEAK), BURSTS);
    settings.backend = failing("backend=cuda cuda.input=device", 1000000);
    outcome fetched = trial_run(&settings, &signal);
    expect_same_events(&due, &fetched, 1e-4);
    outcome_free(&fetched);
    int call = getenv("HANG") ? CALLS_TO_OPEN + 2 : 0;
    for (size_t faults = 1; faults > 0 || call <= 2 * CALLS_TO_OPEN; call++) {
        settings.backend = failing("backend=auto", call);
        outcome found = trial_run(&settings, &signal);
        faults = outcome_count(&found, PEAKTAG_EVENT_FAULT);
        cr_assert_eq(found.count, due.count + faults, "failing at call %d", call);
        for (size_t i = 0; i < BURSTS; i++)
            outcome_peak_at(&found, scene_index(&signal, 100 + i * 2 * LENGTH));
        cr_assert_eq(found.info.non_finite, 1, "failing at call %d", call);
        outcome_free(&found);
    }
    cr_assert_gt(call, 2 * CALLS_TO_OPEN + 1);
    outcome_free(&due);
    scene_free(&signal);
}

Test(failover, subbands_move_to_the_cpu_too) {
    fail_in_the_subbands();
    setenv("HANG", "1", 1);
    fail_in_the_subbands();
}

Test(failover, no_word_is_lost_or_tagged_twice) {
    scene signal = word_scene(146, 6, 1, 0.1);
    trial settings = {"backend=liquid", .more = WORD_ENTRY("") " fft_size=2048", .push = 1500};
    outcome due = trial_run(&settings, &signal);
    cr_assert_eq(due.count, 6);
    settings.backend = failing("backend=cuda cuda.input=device", 1000000);
    outcome fetched = trial_run(&settings, &signal);
    expect_same_events(&due, &fetched, 1e-4);
    outcome_free(&fetched);
    int call = CALLS_TO_OPEN;
    for (size_t faults = 1; faults > 0 || call <= 2 * CALLS_TO_OPEN; call++) {
        settings.backend = failing("backend=auto", call);
        outcome found = trial_run(&settings, &signal);
        faults = outcome_count(&found, PEAKTAG_EVENT_FAULT);
        cr_assert_eq(found.count, due.count + faults, "failing at call %d", call);
        for (size_t i = 0; i < due.count; i++)
            outcome_peak_at(&found, due.events[i].offset);
        outcome_free(&found);
    }
    outcome_free(&due);
    scene_free(&signal);
}

static void fail_in_each_block(void) {
    scene signal = scene_create(143, 1700, 3, 0.01);
    for (uint32_t channel = 0; channel < 3; channel++)
        broadcast_add(&signal, channel, 0.75, (path){15.2 * channel});
    trial settings = {"backend=liquid", .more = broadcast_settings(512, 0, 40, "", "")};
    outcome due = trial_run(&settings, &signal);
    cr_assert_eq(due.count, 6);
    int call = CALLS_TO_OPEN; /* with two maps */
    for (size_t faults = 1; faults > 0; call++) {
        settings.backend = failing("backend=auto", call);
        outcome found = trial_run(&settings, &signal);
        expect_same_echoes(&due, &found);
        faults = outcome_count(&found, PEAKTAG_EVENT_FAULT);
        outcome_free(&found);
    }
    cr_assert_gt(call, 50);
    outcome_free(&due);
    scene_free(&signal);
}

Test(failover, a_live_reference_searches_its_block_again) {
    fail_in_each_block();
    setenv("HANG", "1", 1);
    fail_in_each_block();
}

/* The history is short and the stream goes round the ring, so the twins start in its middle. */
static void fail_behind_stages(size_t count, int stride) {
    scene signal = scene_create(141, count, 1, 0.3);
    const scene_reference *sync = scene_add_reference(&signal, 24);
    for (size_t place = 0; place < signal.count; place += 211)
        scene_plant(&signal, 0, sync, place, 1, 0);
    scene_add_gap(&signal, 1500, 7);
    scene_add_gap(&signal, 1510, 0);
    probe probes[3] = {{.back = 900, .ahead = 70}, {.back = 2, .ahead = 5}};
    const peaktag_stage_entry stages[] = {probe_on_samples("a", probes),
                                          probe_on_samples("b", probes + 1),
                                          probe_on_scores("c", probes + 2)};
    trial settings = {
        .threshold = 0.5, .frame = 256, .history = 1, .stages = stages, .stage_count = 3};
    int call = CALLS_TO_OPEN - 1; /* with one bank */
    for (size_t faults = 1; faults > 0; call += stride) {
        settings.backend = failing("backend=auto", call);
        outcome found = trial_run(&settings, &signal);
        staged_check(&settings, &signal, &found, probes, 2);
        faults = outcome_count(&found, PEAKTAG_EVENT_FAULT);
        cr_assert_leq(faults, 1);
        outcome_free(&found);
    }
    cr_assert_gt(call, 25);
    scene_free(&signal);
}

Test(failover, the_twins_take_over_from_the_stages) {
    fail_behind_stages(3000, 1);
    fail_behind_stages(20000, 23);
    setenv("HANG", "1", 1);
    fail_behind_stages(3000, 1);
}

/* The host follows the mean on from a checkpoint before each peak's window. */
Test(failover, device_input_fetches_all_that_a_peak_is_confirmed_by) {
    scene signal = scene_create(142, 60000, 1, 0.02);
    const scene_reference *sync = scene_add_shaped(&signal, 32, 4);
    scene_send(&signal, 99, 14000, 4, 0, 0.1, 0);
    for (size_t place = 300; place + 200 < signal.count; place += 2900)
        scene_plant(&signal, 0, sync, place, 0.08 + 0.1 * scene_uniform(&signal), 0);
    trial settings = {"backend=liquid fft_size=256", "ci16", .pfa = 1e-6, .more = "remove_dc=true"};
    outcome from_host = trial_run(&settings, &signal);
    settings.backend = failing("cuda.input=device", 1 << 30);
    outcome from_device = trial_run(&settings, &signal);
    cr_assert_gt(from_host.count, 5);
    expect_same_events(&from_host, &from_device, 0);
    outcome_free(&from_host);
    outcome_free(&from_device);
    scene_free(&signal);
}

Test(failover, a_stage_without_a_twin_makes_the_error_last) {
    scene signal = two_banks();
    probe alone = {.no_twin = true};
    const peaktag_stage_entry stage = probe_on_samples("alone", &alone);
    peaktag *instance = trial_open(
        &(trial){failing("backend=auto", CALLS_TO_OPEN), .stages = &stage, .stage_count = 1},
        &signal);
    size_t taken = 0;
    peaktag_push(instance, signal.samples, 3000, &taken);
    peaktag_drain(instance);
    peaktag_event event;
    peaktag_output out = {sizeof out, &event, 1, sizeof event};
    expect_error(peaktag_pull(instance, &out, PEAKTAG_FOREVER), PEAKTAG_ERROR_BACKEND,
                 "told to fail; and there is no fallback to the CPU, as stage \"alone\" has no");
    peaktag_close(instance);
    scene_free(&signal);
}

static void expect_first_bank_in_history(peaktag *instance, const scene *signal) {
    peaktag_event event;
    const peaktag_reference wanted = {sizeof wanted, "late",
                                      (const float *)signal->references->samples, 40};
    peaktag_lookback asked = {sizeof asked, &wanted, .events = &event, .max_events = 1,
                              .event_size = sizeof event};
    cr_assert_eq(peaktag_look_back(instance, &asked), PEAKTAG_OK);
    cr_assert_eq(asked.peaks, 15);
}

Test(failover, the_fault_says_its_cause_and_looking_back_survives_it) {
    scene signal = two_banks();
    peaktag *instance =
        trial_open(&(trial){failing("backend=auto", CALLS_TO_OPEN + 1), .threshold = 0.4}, &signal);
    size_t taken = 0;
    peaktag_push(instance, signal.samples, 3000, &taken);
    peaktag_event event;
    peaktag_output out = {
        .size = sizeof out, .events = &event, .max_events = 1, .event_size = sizeof event};
    cr_assert_eq(peaktag_pull(instance, &out, PEAKTAG_FOREVER), PEAKTAG_OK);
    cr_assert(event.kind == PEAKTAG_EVENT_FAULT && strstr(event.cause, "told to fail"));
    expect_first_bank_in_history(instance, &signal);
    peaktag_close(instance);
    scene_free(&signal);
}

static void make_it(const char *act) {
    ((void (*)(void))dlsym(dlopen(beside_the_tests("libfailing.so"), RTLD_NOW), act))();
}

Test(failover, a_gpu_that_wakes_late_cannot_write_over_what_the_twins_made) {
    setenv("HANG", "1", 1);
    scene signal = two_banks();
    probe echo = {.back = 3};
    const peaktag_stage_entry stage = probe_on_samples("echo", &echo);
    peaktag *instance = trial_open(&(trial){failing("backend=auto", CALLS_TO_OPEN),
                                            .threshold = 0.4, .stages = &stage, .stage_count = 1},
                                   &signal);
    size_t taken = 0;
    peaktag_push(instance, signal.samples, 3000, &taken);
    peaktag_event event;
    peaktag_output out = {sizeof out, &event, 1, sizeof event};
    cr_assert(peaktag_pull(instance, &out, PEAKTAG_FOREVER) == 0 &&
              event.kind == PEAKTAG_EVENT_FAULT);
    make_it("fetch_late");
    expect_first_bank_in_history(instance, &signal);
    peaktag_close(instance);
    scene_free(&signal);
}

Test(failover, a_late_answer_from_before_a_reset_is_not_believed) {
    setenv("HANG", "1", 1);
    scene signal = two_banks();
    const trial settings = {failing("backend=auto", CALLS_TO_OPEN + 2), .more = "cuda.timeout=0.5",
                            .threshold = 0.4, .frame = 256};
    peaktag *instance = trial_open(&settings, &signal);
    size_t taken = 0;
    peaktag_push(instance, signal.samples + 77, 2000, &taken);
    make_it("await_failure");
    cr_assert_eq(peaktag_reset(instance), PEAKTAG_OK);
    make_it("recover");
    outcome found = trial_run_on(&settings, &signal, instance);
    definition_check(&settings, &signal, &found);
    cr_assert_str_neq(found.info.backend, "cuda");
    peaktag_close(instance);
    outcome_free(&found);
    scene_free(&signal);
}

Test(failover, an_explicit_cuda_has_a_lasting_error) {
    scene signal = two_banks();
    peaktag *instance =
        trial_open(&(trial){failing("backend=cuda", CALLS_TO_OPEN), .threshold = 0.4}, &signal);
    size_t taken = 0;
    peaktag_push(instance, signal.samples, 3000, &taken);
    peaktag_event event;
    peaktag_output out = {
        .size = sizeof out, .events = &event, .max_events = 1, .event_size = sizeof event};
    for (int i = 0; i < 2; i++)
        expect_error(peaktag_pull(instance, &out, PEAKTAG_FOREVER), PEAKTAG_ERROR_BACKEND,
                     "in flight: told to fail");
    expect_error(peaktag_reset(instance), PEAKTAG_ERROR_BACKEND, "told to fail");
    peaktag_close(instance);
    scene_free(&signal);
}
