/* The back end fails at each of its steps in turn. */
#include <math.h>
#include <stdio.h>
#include <unistd.h>

#include "tests/support/definition.h"

TestSuite(failover, .timeout = 300);

enum { CALLS_TO_OPEN = 4 }; /* open, two banks, attach */

static const char *failing(const char *backend, int call) {
    static char settings[4200];
    char program[4096] = "", number[16];
    cr_assert_gt(readlink("/proc/self/exe", program, sizeof program - 1), 0);
    *strrchr(program, '/') = '\0';
    (void)snprintf(settings, sizeof settings,
                   "%s cuda.timeout=0.02 fft_size=256 cuda.library=%s/libfailing.so", backend,
                   program);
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
    fail_at_each_step((trial){.threshold = 0.4, .frame = 256, .period = 200, .looks = 2}, 0);
}

Test(failover, nor_are_best_lags) {
    fail_at_each_step((trial){.frame = 256, .history = 1, .best = true, .push = 256, .paced = true},
                      0);
}

Test(failover, a_back_end_that_stops_answering_has_failed) {
    setenv("HANG", "1", 1);
    fail_at_each_step((trial){.threshold = 0.4, .frame = 256}, CALLS_TO_OPEN);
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
    const peaktag_reference wanted = {sizeof wanted, "late",
                                      (const float *)signal.references->samples, 40};
    peaktag_lookback asked = {sizeof asked, &wanted, .events = &event, .max_events = 1,
                              .event_size = sizeof event};
    cr_assert_eq(peaktag_look_back(instance, &asked), PEAKTAG_OK);
    cr_assert_eq(asked.peaks, 15);
    peaktag_close(instance);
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
