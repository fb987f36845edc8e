/* The stream goes on whatever else the host program does with the GPU. */
#include <criterion/logging.h>
#include <pthread.h>
#include <time.h>
#include <unistd.h>

#include "tests/kernels/hold.h"
#include "tests/support/definition.h"

TestSuite(neighbours, .timeout = PATIENCE);

static scene bursts(size_t length) {
    scene signal = scene_create(40, 60000, 1, 0.5);
    scene_plant(&signal, 0, scene_add_reference(&signal, length), 30000, 1, 0);
    return signal;
}

static double now_us(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

/* The GPU is held until the pushes are over, so one that waited for it would never return. */
Test(neighbours, push_returns_while_the_gpu_is_full) {
    require_backend("backend=cuda");
    scene signal = bursts(256);
    const trial settings = {"backend=cuda", .threshold = 0.3};
    peaktag *instance = trial_open(&settings, &signal);
    cr_assert(gpu_hold(true));
    double longest = 0;
    for (size_t frame = 0, taken = 0; frame < 100; frame++) {
        const double start = now_us();
        peaktag_push(instance, signal.samples + 512 * frame, 512, &taken);
        longest = now_us() - start > longest ? now_us() - start : longest;
        cr_assert_eq(taken, 512);
        usleep(1000);
    }
    cr_log_info("the longest push took %.1f us", longest);
    peaktag_event peak;
    peaktag_output out = {
        .size = sizeof out, .events = &peak, .max_events = 1, .event_size = sizeof peak};
    peaktag_pull(instance, &out, 0);
    cr_assert_eq(out.horizon, 0, "the GPU was not full");
    cr_assert(gpu_release());
    while (out.event_count == 0)
        cr_assert_eq(peaktag_pull(instance, &out, PEAKTAG_FOREVER), PEAKTAG_OK);
    cr_assert_eq(peak.offset, 30000);
    peaktag_close(instance);
    scene_free(&signal);
}

static void search_beside_the_default_stream(const trial *settings, size_t length) {
    require_backend(settings->backend);
    scene signal = bursts(length);
    peaktag *instance = trial_open(settings, &signal);
    cr_assert(gpu_hold(false));
    outcome found = trial_run_on(settings, &signal, instance);
    cr_assert(gpu_release());
    cr_assert_eq(found.count, 1);
    cr_assert_eq(found.events[0].offset, 30000);
    peaktag_close(instance);
    outcome_free(&found);
    scene_free(&signal);
}

Test(neighbours, batches_run_while_the_default_stream_is_blocked) {
    search_beside_the_default_stream(&(trial){"backend=cuda", .threshold = 0.3}, 256);
    search_beside_the_default_stream(&(trial){"backend=cuda", .threshold = 0.3}, 20000);
}

Test(neighbours, frames_run_while_the_default_stream_is_blocked) {
    const trial settings = {"backend=cuda", .threshold = 0.3, .push = 512, .paced = true};
    search_beside_the_default_stream(&settings, 256);
    search_beside_the_default_stream(&settings, 20000);
}

static void fail_in_flight(const char *backend, const char *words) {
    require_backend(backend);
    scene signal = bursts(256);
    peaktag *instance = trial_open(&(trial){backend, .threshold = 0.3}, &signal);
    cr_assert(gpu_kill());
    size_t taken = 0;
    peaktag_push(instance, signal.samples, 2048, &taken);
    peaktag_event peak;
    peaktag_output out = {
        .size = sizeof out, .events = &peak, .max_events = 1, .event_size = sizeof peak};
    expect_error(peaktag_pull(instance, &out, PEAKTAG_FOREVER), PEAKTAG_ERROR_BACKEND, words);
    expect_error(peaktag_push(instance, signal.samples, 1, &taken), PEAKTAG_ERROR_BACKEND, words);
    peaktag_close(instance);
    scene_free(&signal);
}

Test(neighbours, a_fault_names_the_frames_in_flight) {
    fail_in_flight("backend=cuda", "frames 0 to 3 in flight");
}

Test(neighbours, debugging_names_the_step) {
    fail_in_flight("backend=cuda cuda.debug=true", "in flight: upload: ");
}

static void *kill_once_under_way(void *instance) {
    peaktag_info info = {.size = sizeof info};
    while (peaktag_get_info(instance, &info) == PEAKTAG_OK && info.peaks < 3)
        usleep(100);
    return gpu_kill() ? NULL : instance;
}

/* The trap comes while the stream is under way, and in the middle of a dwell. */
Test(neighbours, after_a_real_trap_the_cpu_takes_over) {
    require_backend("backend=cuda");
    scene signal = scene_create(41, 400000, 1, 1);
    const scene_reference *code = scene_add_reference(&signal, 100);
    for (size_t place = 30; place < signal.count; place += 100)
        scene_plant(&signal, 0, code, place, 0.5, 0);
    const trial settings = {"backend=auto", .threshold = 0.1, .period_samples = 100, .periods = 30,
                            .push = 500,    .paced = true,    .pause_us = 3000};
    peaktag *instance = trial_open(&settings, &signal);
    pthread_t killer;
    pthread_create(&killer, NULL, kill_once_under_way, instance);
    outcome found = trial_run_on(&settings, &signal, instance);
    pthread_join(killer, NULL);
    definition_check(&settings, &signal, &found);
    cr_assert_eq(outcome_count(&found, PEAKTAG_EVENT_FAULT), 1);
    cr_assert_eq(outcome_count(&found, PEAKTAG_EVENT_PEAK), 133);
    peaktag_close(instance);
    outcome_free(&found);
    scene_free(&signal);
}

Test(neighbours, a_gpu_that_does_not_answer_is_given_up) {
    require_backend("backend=cuda");
    scene signal = bursts(256);
    const trial settings = {"backend=auto cuda.timeout=0.2", .threshold = 0.3};
    peaktag *instance = trial_open(&settings, &signal);
    cr_assert(gpu_hold(true));
    outcome found = trial_run_on(&settings, &signal, instance);
    peaktag_close(instance);
    cr_assert(gpu_release());
    cr_assert_eq(outcome_count(&found, PEAKTAG_EVENT_FAULT), 1);
    cr_assert_gt(outcome_peak_at(&found, 30000)->score, 0.5);
    outcome_free(&found);
    scene_free(&signal);
}
