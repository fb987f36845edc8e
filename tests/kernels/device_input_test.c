/* Samples that are pushed from the GPU. */
#include <math.h>

#include "tests/kernels/hold.h"
#include "tests/kernels/producer.h"
#include "tests/support/definition.h"
#include "tests/support/word_scene.h"

#define ON_DEVICE "backend=cuda cuda.input=device"

static void need_a_gpu(void) {
    require_backend("backend=cuda");
}

TestSuite(device_input, .timeout = PATIENCE);

static scene bursts(size_t count) {
    need_a_gpu();
    scene signal = scene_create(170, count, 1, 0.1);
    const scene_reference *sync = scene_add_shaped(&signal, 64, 4);
    for (size_t place = 1000; place + 300 < count; place += 9973)
        scene_plant(&signal, 0, sync, place, 0.03 + 0.1 * scene_uniform(&signal), 1e-3);
    return signal;
}

/* The stream is long enough to go round the ring, and the threshold is the default one. */
static void equals_host_input(trial settings, double tolerance) {
    scene signal = bursts(settings.paced ? 60000 : 9000000);
    signal.samples[777] = signal.samples[signal.count - 1] = NAN;
    scene_add_gap(&signal, 40000, 5);
    scene_add_gap(&signal, 40100, 0); /* too short a stretch for any job */
    signal.samples[40050] = INFINITY;
    settings.backend = "backend=cuda";
    outcome from_host = trial_run(&settings, &signal);
    settings.backend = ON_DEVICE;
    outcome from_device = trial_run(&settings, &signal);
    cr_assert_gt(from_host.count, signal.count / 20000);
    expect_same_events(&from_host, &from_device, tolerance);
    cr_assert_eq(from_device.info.non_finite, from_host.info.non_finite);
    cr_assert(settings.format || from_device.info.non_finite == 3);
    outcome_free(&from_host);
    outcome_free(&from_device);
    scene_free(&signal);
}

Test(device_input, equals_host_input_in_batches) {
    equals_host_input((trial){.lowest = -2e3, .highest = 2e3}, 0);
}

Test(device_input, equals_host_input_in_frames) {
    equals_host_input((trial){.push = 512, .paced = true, .more = "wait=spin"}, 0);
}

/* The sub-bands are rounded a little differently in jobs of other sizes. */
Test(device_input, equals_host_input_in_sub_bands) {
    equals_host_input((trial){.more = "carriers=0,3e5 remove_dc=true"}, 1e-6);
}

Test(device_input, equals_host_input_for_words) {
    need_a_gpu();
    scene signal = word_scene(171, 21, 2, 0.1);
    scene_add_gap(&signal, word_place(9) - 400, 1234);
    outcome from_host = trial_run(&(trial){"backend=cuda", .more = WORD_ENTRY("")}, &signal);
    outcome from_device = trial_run(&(trial){ON_DEVICE, .more = WORD_ENTRY("")}, &signal);
    cr_assert_eq(outcome_count(&from_host, PEAKTAG_EVENT_PEAK), 21);
    expect_same_events(&from_host, &from_device, 1e-6);
    outcome_free(&from_host);
    outcome_free(&from_device);
    scene_free(&signal);
}

Test(device_input, a_push_does_not_wait_for_the_producer) {
    scene signal = bursts(4096);
    peaktag *instance = trial_open(&(trial){ON_DEVICE, .threshold = 0.05}, &signal);
    size_t taken = 0;
    producer_hold(true);
    for (size_t frame = 0; frame < 8; frame++) {
        cr_assert_eq(producer_push(instance, signal.samples + 512 * frame, 512, &taken),
                     PEAKTAG_OK);
        cr_assert_eq(taken, 512);
    }
    peaktag_event peak;
    peaktag_output out = {sizeof out,         &peak, 1, sizeof peak, device_allocate(4096 * 8),
                          .max_samples = 4096};
    cr_assert_eq(peaktag_pull(instance, &out, 50000), PEAKTAG_OK);
    cr_assert(out.horizon == 0 && !producer_is_released());

    producer_hold(false);
    peaktag_drain(instance);
    size_t peaks = 0;
    while (peaktag_pull(instance, &out, PEAKTAG_FOREVER) == PEAKTAG_OK) {
        cr_assert(device_equals(out.samples, signal.samples + out.offset, out.sample_count * 8));
        peaks += out.event_count > 0 && peak.offset == 1000;
    }
    cr_assert(peaks == 1 && out.horizon == 4096 && producer_is_released());
    peaktag_close(instance);
    scene_free(&signal);
}

Test(device_input, nor_does_a_pull_of_what_is_final) {
    scene signal = bursts(4096);
    peaktag *instance = trial_open(&(trial){ON_DEVICE, .best = true}, &signal);
    void *samples = device_allocate(2048 * 8);
    size_t taken = 0;
    cr_assert_eq(producer_push(instance, signal.samples, 2048, &taken), PEAKTAG_OK);
    peaktag_event best[8];
    peaktag_output out = {sizeof out, best, 8, sizeof *best, samples, .max_samples = 1};
    cr_assert_eq(peaktag_pull(instance, &out, PEAKTAG_FOREVER), PEAKTAG_OK);
    producer_hold(true);
    cr_assert_eq(producer_push(instance, signal.samples + 2048, 512, &taken), PEAKTAG_OK);
    cr_assert(peaktag_pull(instance, &out, 0) == PEAKTAG_OK && out.sample_count == 1);
    cr_assert_not(producer_is_released());
    producer_hold(false);
    cr_assert(device_equals(samples, signal.samples + 1, 8));
    peaktag_close(instance);
    scene_free(&signal);
}

Test(device_input, wrong_input_is_named_and_changes_nothing) {
    scene signal = bursts(4096);
    const trial settings = {ON_DEVICE, .threshold = 0.05};
    peaktag *instance = trial_open(&settings, &signal);
    size_t taken = 0;
    peaktag_cuda_input input = {sizeof input, signal.samples, 512};
    expect_error(peaktag_cuda_push(instance, &input, &taken), PEAKTAG_ERROR_USAGE, "host memory");
    expect_error(peaktag_push(instance, signal.samples, 512, &taken), PEAKTAG_ERROR_USAGE,
                 "peaktag_cuda_push()");
    outcome found = trial_run_on(&settings, &signal, instance);
    definition_check(&settings, &signal, &found);
    peaktag_close(instance);
    outcome_free(&found);
    scene_free(&signal);
}

Test(device_input, the_cpu_cannot_take_over) {
    scene signal = bursts(4096);
    peaktag *instance =
        trial_open(&(trial){"backend=auto cuda.input=device", .threshold = 0.05}, &signal);
    size_t taken = 0;
    cr_assert_eq(producer_push(instance, signal.samples, 100, &taken), PEAKTAG_OK);
    cr_assert(gpu_kill());
    peaktag_drain(instance);
    peaktag_event peak;
    peaktag_output out = {sizeof out, &peak, 1, sizeof peak};
    expect_error(peaktag_pull(instance, &out, PEAKTAG_FOREVER), PEAKTAG_ERROR_BACKEND,
                 "no fallback to the CPU, as cuda.input");
    peaktag_close(instance);
    scene_free(&signal);
}
