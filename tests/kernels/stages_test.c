/* Stages on a real GPU: the two examples in one pipeline, and stages that fail there. */
#include <criterion/logging.h>
#include <dlfcn.h>
#include <math.h>

#include "tests/kernels/watch.h"
#include "tests/support/staged.h"

TestSuite(gpu_stages, .timeout = PATIENCE);

static watch *watch_example(const char *name, size_t outputs) {
    void *library = dlopen(beside_the_tests(name), RTLD_NOW);
    cr_assert_not_null(library, "%s", dlerror());
    watch *made = calloc(1, sizeof *made);
    made->make = (peaktag_stage_maker *)dlsym(library, "peaktag_make_stage");
    made->outputs = outputs ? calloc(outputs, sizeof(float complex)) : NULL;
    return made;
}

typedef struct {
    watch *blanker, *lowpass;
    outcome found;
} examples;

static examples run_examples(trial settings, scene *signal, const char *blanking,
                             const char *filtering, size_t outputs) {
    require_backend("backend=cuda");
    examples all = {watch_example("peaktag-stages/blanker.so", outputs),
                    watch_example("peaktag-stages/lowpass.so", outputs)};
    const peaktag_stage_entry stages[] = {watch_entry("blanker", blanking, all.blanker),
                                          watch_entry("lowpass", filtering, all.lowpass)};
    settings.stages = stages;
    settings.stage_count = 2;
    all.found = trial_run(&settings, signal);
    return all;
}

static scene bursts_and_sparks(size_t count) {
    scene signal = scene_create(180, count, 1, 0.1);
    const scene_reference *sync = scene_add_shaped(&signal, 64, 4);
    for (size_t place = 0; place + 300 < count; place += 9973) {
        scene_plant(&signal, 0, sync, place, 0.1, 0);
        signal.samples[place + 100] = place % 2 ? 30 : NAN;
    }
    return signal;
}

static void examples_equal_their_twins(trial settings, size_t count) {
    scene signal = bursts_and_sparks(count);
    examples both[2];
    for (int i = 0; i < 2; i++) {
        settings.backend = i == 0 ? "backend=cuda" : "backend=cpu";
        both[i] =
            run_examples(settings, &signal, "level=1 guard=3", "cutoff=200e3 taps=63", count + 99);
    }
    cr_assert_eq(both[0].lowpass->count, count + 3 + 31);
    cr_assert_eq(both[1].lowpass->count, count + 3 + 31);
    size_t wrong = 0;
    for (size_t i = 0; i < 2 * both[0].lowpass->count; i++)
        wrong += both[0].blanker->outputs[i] != both[1].blanker->outputs[i] ||
                 !(fabsf(both[0].lowpass->outputs[i] - both[1].lowpass->outputs[i]) < 1e-6);
    cr_assert_eq(wrong, 0);
    cr_assert_eq(both[0].found.count, (count - 301) / 9973 + 1);
    expect_same_events(&both[0].found, &both[1].found, 1e-4);
}

Test(gpu_stages, the_examples_equal_their_twins_in_batches) {
    examples_equal_their_twins((trial){0}, 3000000);
}

Test(gpu_stages, the_examples_equal_their_twins_in_frames) {
    examples_equal_their_twins((trial){.push = 512, .paced = true}, 100000);
}

/* Both are given much to do, so that a block outlasts the launches. */
Test(gpu_stages, the_first_takes_a_block_while_the_second_has_the_one_before) {
    scene signal = bursts_and_sparks(8000000);
    const examples all = run_examples((trial){"backend=cuda", .threshold = 0.9}, &signal,
                                      "level=99 guard=300", "cutoff=200e3 taps=1023", 0);
    size_t overlaps = 0;
    for (size_t k = 0; k + 1 < all.lowpass->blocks; k++) {
        const float *first = all.blanker->times[k + 1], *second = all.lowpass->times[k];
        cr_assert_geq(second[0], all.blanker->times[k][1], "block %zu was read too soon", k);
        if (fminf(first[1], second[1]) > fmaxf(first[0], second[0]) && overlaps++ < 3)
            cr_log_info("blanker on %zu: %.3f to %.3f ms; lowpass on %zu: %.3f to %.3f ms", k + 1,
                        first[0], first[1], k, second[0], second[1]);
    }
    cr_log_info("%zu of %zu blocks overlap the next", overlaps, all.lowpass->blocks);
    cr_assert_gt(overlaps, 0);
}

static void cpu_takes_over(probe_fault fault, bool on_scores, const char *words) {
    require_backend("backend=cuda");
    scene signal = scene_create(181, 20000, 1, 0.3);
    const scene_reference *sync = scene_add_reference(&signal, 100);
    for (size_t place = 50; place < signal.count; place += 700)
        scene_plant(&signal, 0, sync, place, 1, 0);
    probe probes[3] = {{.back = 40, .ahead = 9}, {.back = 3, .ahead = 1}};
    probes[on_scores ? 2 : 1].fault = fault;
    const peaktag_stage_entry stages[] = {probe_on_samples("a", probes),
                                          probe_on_samples("b", probes + 1),
                                          probe_on_scores("c", probes + 2)};
    const trial settings = {"backend=auto cuda.timeout=0.5",
                            .threshold = 0.3,
                            .push = 512,
                            .paced = true,
                            .pause_us = 1000,
                            .stages = stages,
                            .stage_count = 3};
    peaktag *instance = trial_open(&settings, &signal);
    outcome found = trial_run_on(&settings, &signal, instance);
    staged_check(&settings, &signal, &found, probes, 2);
    cr_assert_eq(outcome_count(&found, PEAKTAG_EVENT_FAULT), 1);
    cr_assert_not_null(strstr(found.info.fallback, words), "%s", found.info.fallback);
    peaktag_close(instance);
    cr_assert_eq(probes->stops, fault != PROBE_HANGS);
}

Test(gpu_stages, one_that_refuses_is_named) {
    cpu_takes_over(PROBE_REFUSES, false, "stage \"b\": told to refuse");
    cpu_takes_over(PROBE_REFUSES, true, "stage \"c\": told to refuse");
}

Test(gpu_stages, one_that_traps_on_samples_is_named) {
    cpu_takes_over(PROBE_TRAPS, false, "stage \"b\"");
}

Test(gpu_stages, one_that_traps_on_scores_is_named) {
    cpu_takes_over(PROBE_TRAPS, true, "stage \"c\"");
}

Test(gpu_stages, one_that_hangs_is_named) {
    cpu_takes_over(PROBE_HANGS, false, "while running stage \"b\"");
}
