/* Views, against the definition. */
#include <dlfcn.h>
#include <math.h>
#include <string.h>

#include "tests/support/staged.h"

TestSuite(view, .timeout = PATIENCE);

enum { COLUMNS = 300, MOST_ROWS = 32 };

typedef struct {
    peaktag_view *view;
    peaktag_view_setup setup;
    peaktag_picture picture;
    float cells[MOST_ROWS * COLUMNS], trace[COLUMNS];
} canvas;

static canvas *open_canvas(peaktag *instance, const scene_reference *shown, uint32_t channel) {
    canvas *self = calloc(1, sizeof *self);
    const peaktag_reference given = {sizeof given, "shown", (const float *)shown->samples,
                                     shown->length};
    self->setup = (peaktag_view_setup){sizeof self->setup, &given, channel, COLUMNS};
    cr_assert_eq(peaktag_view_open(instance, &self->setup, &self->view), PEAKTAG_OK, "%s",
                 peaktag_last_error());
    cr_assert_leq(self->setup.frequencies, MOST_ROWS);
    self->picture =
        (peaktag_picture){sizeof self->picture, .surface = self->cells, .trace = self->trace};
    cr_assert_eq(peaktag_view_paint(self->view, &self->picture), PEAKTAG_OK);
    cr_assert_eq(self->picture.lags, 0);
    return self;
}

static double cell_of(const canvas *self, const trial *settings, const scene *signal, size_t row,
                      size_t column) {
    const peaktag_picture *picture = &self->picture;
    const double frequency = (self->setup.lowest + (double)row * self->setup.step) / RATE;
    const uint32_t periods = settings->periods ? settings->periods : 1;
    double highest = 0;
    for (size_t n = column * picture->column_lags;
         n < picture->lags && n < (column + 1) * picture->column_lags; n++) {
        double mean = 0;
        for (uint32_t period = 0; period < periods; period++)
            mean +=
                definition_score(signal, self->setup.channel, signal->references,
                                 picture->offset + n + period * (size_t)settings->period_samples,
                                 frequency) /
                periods;
        highest = fmax(highest, mean);
    }
    return highest;
}

static bool thread_has_cuda_context(void) {
    void *driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD), *context = NULL;
    if (driver)
        ((int (*)(void **))dlsym(driver, "cuCtxGetCurrent"))(&context);
    return context;
}

static void expect_picture(const trial *settings, size_t length, uint64_t offset, uint64_t lags) {
    scene signal = scene_create(190, 9000, 2, 0.3);
    scene_plant(&signal, 1, scene_add_reference(&signal, length), 7000, 1, 3e-3);
    peaktag *instance = trial_open(settings, &signal);
    canvas *own = open_canvas(instance, signal.references, 1);
    outcome found = trial_run_on(settings, &signal, instance);
    scene staged = signal;
    staged.samples = staged_samples(&signal, settings->stages ? settings->stages->context : NULL,
                                    settings->stage_count);
    peaktag_picture without_opengl = {sizeof without_opengl, .pixel_buffer = 1};
    expect_error(peaktag_view_paint(own->view, &without_opengl), PEAKTAG_ERROR_USAGE,
                 "pixel buffer");
    for (int again = 0; again < 2; again++)
        cr_assert_eq(peaktag_view_paint(own->view, &own->picture), PEAKTAG_OK, "%s",
                     peaktag_last_error());
    cr_assert_not(thread_has_cuda_context());
    cr_assert(own->picture.offset == offset && own->picture.lags == lags, "%lu lags from %lu",
              own->picture.lags, own->picture.offset);
    for (size_t column = 0; column < COLUMNS; column++) {
        float highest = 0;
        for (size_t row = 0; row < own->setup.frequencies; row++) {
            const float cell = own->cells[row * COLUMNS + column];
            if (!definition_agrees(&staged, 1, offset + column * own->picture.column_lags, cell,
                                   cell_of(own, settings, &staged, row, column)))
                cr_assert_fail("row %zu, column %zu has %g", row, column, cell);
            highest = fmaxf(highest, cell);
        }
        cr_assert_eq(own->trace[column], highest);
    }
    peaktag_view_close(own->view);
    peaktag_close(instance);
    free(own);
    free(staged.samples);
    outcome_free(&found);
    scene_free(&signal);
}

ON_FAST_BACKENDS(view, shows_the_input_of_a_search_in_sub_bands) {
    expect_picture(&(trial){backend, .history = 7, .more = "carriers=-9e3,9e3"}, 100, 9000 - 4096,
                   4096 - 99);
}

ON_EVERY_BACKEND(view, shows_the_newest_history) {
    expect_picture(&(trial){backend, "ci16", .history = 7, .lowest = -9e3, .highest = 9e3}, 100,
                   9000 - 4096, 4096 - 99);
}

ON_EVERY_BACKEND(view, shows_the_newest_dwell) {
    expect_picture(&(trial){backend, .highest = 9e3, .period_samples = 200, .periods = 5}, 100,
                   7000, 200);
}

ON_EVERY_BACKEND(view, shows_what_the_stages_made) {
    probe echo = {.back = 5, .ahead = 2};
    const peaktag_stage_entry stage = probe_on_samples("echo", &echo);
    expect_picture(&(trial){backend, .best = true, .stages = &stage, .stage_count = 1}, 64, 0,
                   9000 - 63);
}

/* The dwell is longer than the history, so the ring does not keep it for the search's sake. */
ON_FAST_BACKENDS(view, is_not_spoilt_by_a_driver_that_writes_into_its_loan) {
    enum { PERIOD = 1000, STEP = 10 * PERIOD };
    scene signal = scene_create(192, STEP, 1, 0.01);
    const scene_reference *sync = scene_add_reference(&signal, 100);
    for (size_t place = 500; place < STEP; place += PERIOD)
        scene_plant(&signal, 0, sync, place, 1, 0);
    peaktag *instance = trial_open(
        &(trial){backend, .history = 1, .period_samples = PERIOD, .periods = 9}, &signal);
    canvas *own = open_canvas(instance, sync, 0);
    peaktag_event event;
    peaktag_output out = {sizeof out, &event, 1, sizeof event};
    for (size_t pushed = 0, taken = 0; pushed < 40 * (size_t)STEP;) {
        cr_assert(peaktag_push(instance, signal.samples, STEP, &taken) == PEAKTAG_OK &&
                  taken == STEP);
        for (pushed += STEP; out.horizon + STEP <= pushed;)
            peaktag_pull(instance, &out, PEAKTAG_FOREVER);
        void *space = NULL;
        peaktag_reserve(instance, &space, &taken);
        memset(space, 0, taken * sizeof *signal.samples);
        cr_assert_eq(peaktag_view_paint(own->view, &own->picture), PEAKTAG_OK);
        cr_assert(!own->picture.dropped && own->picture.lags == PERIOD);
        cr_assert_gt(own->trace[500 / own->picture.column_lags], 0.99, "after %zu", pushed);
    }
    peaktag_view_close(own->view);
    peaktag_close(instance);
    free(own);
    scene_free(&signal);
}

Test(view, drops_a_picture_whose_samples_have_been_lent_out) {
    scene signal = scene_create(193, 4096, 1, 1);
    scene_add_reference(&signal, 16);
    peaktag *instance = trial_open(&(trial){"backend=liquid", .history = 1, .best = true}, &signal);
    static float complex long_one[5000] = {1}, cells[COLUMNS];
    const peaktag_reference given = {sizeof given, "shown", (const float *)long_one, 5000};
    peaktag_info info = {sizeof info};
    peaktag_get_info(instance, &info);
    peaktag_event event;
    peaktag_output out = {sizeof out, &event, 1, sizeof event};
    size_t taken = 0;
    for (size_t pushed = 0; pushed < info.ring; pushed += taken) {
        peaktag_push(instance, signal.samples, 4096, &taken);
        while (out.horizon < pushed + taken)
            peaktag_pull(instance, &out, PEAKTAG_FOREVER);
    }
    void *space = NULL;
    peaktag_reserve(instance, &space, &taken);
    peaktag_view *view = NULL;
    peaktag_view_setup setup = {sizeof setup, &given, 0, COLUMNS};
    peaktag_picture picture = {sizeof picture, .surface = (float *)cells};
    cr_assert_eq(peaktag_view_open(instance, &setup, &view), PEAKTAG_OK);
    cr_assert_eq(peaktag_view_paint(view, &picture), PEAKTAG_OK);
    cr_assert(picture.dropped && picture.lags == 0, "%zu of %lu were lent", taken, info.ring);
    peaktag_view_close(view);
    peaktag_close(instance);
    scene_free(&signal);
}

Test(view, wrong_arguments_are_named) {
    scene signal = scene_create(191, 100, 1, 1);
    scene_add_reference(&signal, 16);
    peaktag *instance = trial_open(&(trial){"backend=liquid"}, &signal);
    canvas *own = open_canvas(instance, signal.references, 0);
    peaktag_picture picture = {sizeof picture};
    expect_error(peaktag_view_paint(own->view, &picture), PEAKTAG_ERROR_USAGE, "either");
    peaktag_view_close(own->view);
    const peaktag_reference given = {sizeof given, "shown", (const float *)signal.samples, 16};
    peaktag_view_setup setup = {sizeof setup, &given, 1, COLUMNS};
    expect_error(peaktag_view_open(instance, &setup, &own->view), PEAKTAG_ERROR_USAGE, "`channel`");
    cr_assert_null(own->view);
    size_t taken = 0;
    const peaktag_cuda_input input = {sizeof input, signal.samples, 1};
    expect_error(peaktag_cuda_push(instance, &input, &taken), PEAKTAG_ERROR_USAGE, "cuda.input");
    peaktag_close(instance);
    free(own);
    scene_free(&signal);
}
