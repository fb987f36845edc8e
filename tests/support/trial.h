/* Runs a scene through the public ABI on one back end. */
#ifndef TESTS_SUPPORT_TRIAL_H
#define TESTS_SUPPORT_TRIAL_H

#include <criterion/criterion.h>

#include "peaktag/cuda.h"
#include "tests/support/scene.h"

#define RATE 1e6

/* A test that takes this long has hung. An emulator is given longer. */
#ifndef PATIENCE
#define PATIENCE 600
#endif

/* Defines a test for each back end, whose body has `backend`: the settings that choose it. */
#define ON_FAST_BACKENDS(suite, name)                                                              \
    static void suite##_##name(const char *backend);                                               \
    ON_BACKEND(suite, name, cpu, "backend=cpu")                                                    \
    ON_BACKEND(suite, name, cuda, "backend=cuda")                                                  \
    ON_BACKEND(suite, name, unstaged, "backend=cuda cuda.staging=none cuda.confirm=device")        \
    ON_BACKEND(suite, name, cufft, "backend=cuda cuda.path=cufft cuda.confirm=device")             \
    static void suite##_##name(const char *backend)

#define ON_EVERY_BACKEND(suite, name)                                                              \
    static void suite##_##name(const char *backend);                                               \
    ON_BACKEND(suite, name, liquid, "backend=liquid")                                              \
    ON_FAST_BACKENDS(suite, name)

#define ON_BACKEND(suite, name, label, settings)                                                   \
    Test(suite, name##_on_##label) {                                                               \
        require_backend(settings);                                                                 \
        suite##_##name(settings);                                                                  \
    }

/* Skips the test if the back end cannot run here or, for a GPU under REQUIRE_GPU=1, fails it. */
void require_backend(const char *backend);

/* Fields left zero are not set. Frequencies are in Hz, at RATE. */
typedef struct {
    const char *backend;
    const char *format;
    double threshold, pfa;
    uint32_t spacing, frame, history;
    double lowest, highest, step;
    double period_samples;
    uint32_t periods;
    bool best, scores;
    const char *more; /* other settings, with spaces between */
    const peaktag_stage_entry *stages;
    size_t stage_count;

    size_t push;       /* samples in each; 0 for as many as fit */
    bool paced;        /* each push waits for the search, as on a live radio */
    unsigned pause_us; /* and then this long, and up to 200 us more */
} trial;

typedef struct {
    peaktag_event *events; /* their names point into the scene */
    size_t count;
    float *scores;         /* [place][channel], if the trial asked */
    float complex *bursts; /* [event][info.burst_length] */
    peaktag_info info;
} outcome;

/* Opens with the scene's first references, and settings with spaces between. */
int open_with(const scene *signal, const char *settings, peaktag **instance);
int open_with_stages(const scene *signal, const char *settings, const peaktag_stage_entry *stages,
                     size_t stage_count, peaktag **instance);

peaktag *trial_open(const trial *self, const scene *signal);

/* Also checks that the samples come out unchanged, and each tag in order and with its sample. */
outcome trial_run_on(const trial *self, scene *signal, peaktag *instance);
outcome trial_run(const trial *self, scene *signal);
void outcome_free(outcome *self);

size_t outcome_count(const outcome *self, uint32_t kind);
const peaktag_event *outcome_peak_at(const outcome *self, uint64_t offset);

/* The same events in the same order, with scores that differ by no more than that share. */
void expect_same_events(const outcome *one, const outcome *other, double tolerance);

/* Asserts that the events are `count` evenly spaced bursts, each to within so many samples. */
void expect_burst_train(const outcome *found, size_t count, size_t first, size_t apart,
                        size_t within);

/* The same, of a search with these settings. It frees the scene. */
void expect_train_in(const char *settings, scene *signal, size_t count, size_t first, size_t apart,
                     size_t within);

/* A file's path in the build, valid until the next call. */
const char *beside_the_tests(const char *name);

/* Asserts the code, and that the last error holds the words. */
void expect_error(int code, int wanted, const char *words);

#endif
