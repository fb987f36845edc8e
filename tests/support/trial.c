#include "tests/support/trial.h"

#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <unistd.h>

#include "tests/kernels/producer.h"

enum { MOST_SETTINGS = 48, EVENTS_A_PULL = 37, SAMPLES_A_PULL = 50021 };

int open_with(const scene *signal, const char *settings, peaktag **instance) {
    return open_with_stages(signal, settings, NULL, 0, instance);
}

int open_with_stages(const scene *signal, const char *settings, const peaktag_stage_entry *stages,
                     size_t stage_count, peaktag **instance) {
    char *words = strdup(settings), *rest = NULL;
    const char *list[MOST_SETTINGS];
    peaktag_reference references[SCENE_REFERENCES];
    peaktag_setup setup = {.size = sizeof setup,
                           .settings = list,
                           .references = references,
                           .stages = stages,
                           .stage_count = stage_count};
    for (char *word = strtok_r(words, " ", &rest); word; word = strtok_r(NULL, " ", &rest))
        list[setup.setting_count++] = word;
    for (uint32_t i = 0; i < signal->reference_count; i++) {
        const scene_reference *each = &signal->references[i];
        if (each->added_at == 0)
            references[setup.reference_count++] = (peaktag_reference){
                sizeof *references, each->name, (const float *)each->samples, each->length};
    }
    const int code = peaktag_open(&setup, instance);
    free(words);
    return code;
}

void require_backend(const char *backend) {
    const bool gpu = strstr(backend, "cuda") != NULL;
    const char *required = getenv("REQUIRE_GPU");
    if (gpu && required && strcmp(required, "1") == 0)
        return; /* the test's own open will fail */
    scene signal = scene_create(1, 0, 1, 0);
    scene_add_reference(&signal, 8);
    char settings[200];
    (void)snprintf(settings, sizeof settings, "sample_rate=1 threshold=1 %s", backend);
    peaktag *instance = NULL;
    const int code = open_with(&signal, settings, &instance);
    peaktag_close(instance);
    scene_free(&signal);
    if (code < 0 && gpu)
        cr_skip_test("%s", peaktag_last_error());
}

static void set_if(FILE *settings, const char *key, double value) {
    if (value != 0)
        (void)fprintf(settings, " %s=%.17g", key, value);
}

peaktag *trial_open(const trial *self, const scene *signal) {
    char text[8192];
    FILE *settings = fmemopen(text, sizeof text, "w");
    (void)fprintf(settings, "%s format=%s report=%s scores=%s", self->backend,
                  self->format ? self->format : "cf32", self->best ? "best" : "peaks",
                  self->scores ? "true" : "false");
    set_if(settings, "sample_rate", RATE);
    set_if(settings, "channels", signal->channels);
    set_if(settings, "threshold", self->threshold);
    set_if(settings, "pfa", self->pfa);
    set_if(settings, "spacing", self->spacing);
    set_if(settings, "frame", self->frame);
    set_if(settings, "history", self->history);
    set_if(settings, "frequency.min", self->lowest);
    set_if(settings, "frequency.max", self->highest);
    set_if(settings, "frequency.step", self->step);
    set_if(settings, "integrate.period", self->period_samples);
    set_if(settings, "integrate.count", self->periods);
    (void)fprintf(settings, " %s", self->more ? self->more : "");
    (void)fclose(settings);
    peaktag *instance = NULL;
    const int code = open_with_stages(signal, text, self->stages, self->stage_count, &instance);
    cr_assert_eq(code, PEAKTAG_OK, "%s: %s", text, peaktag_last_error());
    return instance;
}

typedef struct {
    const trial *trial;
    scene *scene;
    peaktag *instance;
    outcome *outcome;
    char *raw, *handed_on;
    size_t pushed, pulled, capacity;
    size_t marked; /* the gaps and changes before this place have been made */
    uint64_t last_tag;
} run;

static void change_reference(const run *self, const scene_reference *changed, bool added) {
    const peaktag_reference given = {sizeof given, changed->name,
                                     added ? (const float *)changed->samples : NULL,
                                     changed->length};
    uint64_t from = 0;
    const int code = peaktag_set_reference(self->instance, &given, &from);
    cr_assert_eq(code, PEAKTAG_OK, "%s", peaktag_last_error());
    cr_assert_eq(from, scene_index(self->scene, self->pushed));
}

/* Makes the gaps and changes that are due, and returns the place of the next. */
static size_t mark(run *self) {
    const scene *signal = self->scene;
    const size_t due = self->marked > self->pushed || self->pushed == 0 ? SIZE_MAX : self->pushed;
    size_t next = signal->count;
    self->marked = self->pushed + 1;
    for (const scene_gap *gap = signal->gaps; gap < signal->gaps + signal->gap_count; gap++) {
        const peaktag_mark lost = {sizeof lost, PEAKTAG_MARK_GAP, gap->lost, 0};
        if (gap->place == due)
            cr_assert_eq(peaktag_mark_next(self->instance, &lost), PEAKTAG_OK);
        next = gap->place > self->pushed && gap->place < next ? gap->place : next;
    }
    for (uint32_t i = 0; i < 2 * signal->reference_count; i++) {
        const scene_reference *each = &signal->references[i / 2];
        const size_t place = i % 2 ? each->removed_at : each->added_at;
        if (place == due)
            change_reference(self, each, i % 2 == 0);
        next = place > self->pushed && place < next ? place : next;
    }
    return next;
}

/* The stand-in for the CUDA library takes host memory for the device's. */
static int give(const run *self, const void *samples, size_t count, size_t *taken) {
    const peaktag_cuda_input input = {sizeof input, samples, count};
    if (!strstr(self->trial->backend, "cuda.input=device"))
        return peaktag_push(self->instance, samples, count, taken);
    return strstr(self->trial->backend, "cuda.library")
               ? peaktag_cuda_push(self->instance, &input, taken)
               : producer_push(self->instance, samples, count, taken);
}

static size_t push(run *self) {
    if (self->pushed == self->scene->count) {
        cr_assert_eq(peaktag_drain(self->instance), PEAKTAG_OK);
        return 0;
    }
    size_t count = mark(self) - self->pushed, taken = 0;
    if (self->trial->push && self->trial->push < count)
        count = self->trial->push;
    const char *next = self->raw + self->pushed * self->outcome->info.sample_bytes;
    if (give(self, next, count, &taken) != PEAKTAG_OK)
        cr_assert_fail("%s", peaktag_last_error());
    self->pushed += taken;
    if (self->trial->paced)
        usleep(self->trial->pause_us + (unsigned)scene_below(self->scene, 200));
    return taken;
}

static void keep_event(run *self, peaktag_event event, const peaktag_output *out) {
    if (event.kind != PEAKTAG_EVENT_BEST) {
        if (event.offset < self->last_tag || event.offset < out->offset ||
            event.offset > out->horizon - (out->sample_count > 0))
            cr_assert_fail("the tag at %lu is out of order or not with its sample", event.offset);
        self->last_tag = event.offset;
    }
    for (uint32_t i = 0; event.reference && i < self->scene->reference_count; i++)
        if (strcmp(event.reference, self->scene->references[i].name) == 0)
            event.reference = self->scene->references[i].name;
    outcome *kept = self->outcome;
    if (kept->count == self->capacity)
        kept->events =
            realloc(kept->events, (self->capacity = 2 * kept->count + 64) * sizeof event);
    kept->events[kept->count++] = event;
}

static int pull(run *self, int64_t timeout_us) {
    outcome *kept = self->outcome;
    const size_t length = kept->info.burst_length;
    if (length > 0)
        kept->bursts =
            realloc(kept->bursts, (kept->count + EVENTS_A_PULL) * length * sizeof *kept->bursts);
    peaktag_event events[EVENTS_A_PULL];
    peaktag_output out = {
        .size = sizeof out,
        .events = events,
        .max_events = EVENTS_A_PULL,
        .event_size = sizeof *events,
        .samples = self->handed_on + self->pulled * kept->info.sample_bytes,
        .scores = kept->scores ? kept->scores + self->pulled * kept->info.channels : NULL,
        .max_samples = SAMPLES_A_PULL,
        .bursts = length > 0 ? (float *)(kept->bursts + kept->count * length) : NULL};
    const int code = peaktag_pull(self->instance, &out, timeout_us);
    if (code < 0)
        cr_assert_fail("%s", peaktag_last_error());
    if (out.sample_count > 0 && out.offset != scene_index(self->scene, self->pulled))
        cr_assert_fail("place %zu came out as index %lu", self->pulled, out.offset);
    for (size_t i = 0; i < out.event_count; i++)
        keep_event(self, events[i], &out);
    self->pulled += out.sample_count;
    return code;
}

outcome trial_run_on(const trial *self, scene *signal, peaktag *instance) {
    outcome result = {.info.size = sizeof result.info};
    peaktag_get_info(instance, &result.info);
    const size_t bytes = signal->count * result.info.sample_bytes;
    result.scores =
        self->scores ? calloc(signal->count * signal->channels + 1, sizeof(float)) : NULL;
    run state = {self,
                 signal,
                 instance,
                 &result,
                 .raw = scene_encode(signal, result.info.format),
                 .handed_on = malloc(bytes + 1)};
    for (int code = PEAKTAG_OK; code == PEAKTAG_OK;) {
        code = pull(&state, push(&state) > 0 ? 0 : PEAKTAG_FOREVER);
        while (self->paced && state.pulled + result.info.delay < state.pushed)
            code = pull(&state, PEAKTAG_FOREVER);
    }
    cr_assert_eq(state.pulled, signal->count);
    cr_assert_eq(memcmp(state.raw, state.handed_on, bytes), 0, "the samples were changed");
    free(state.raw);
    free(state.handed_on);
    peaktag_get_info(instance, &result.info);
    return result;
}

outcome trial_run(const trial *self, scene *signal) {
    peaktag *instance = trial_open(self, signal);
    const outcome result = trial_run_on(self, signal, instance);
    peaktag_close(instance);
    return result;
}

void outcome_free(outcome *self) {
    free(self->events);
    free(self->scores);
    free(self->bursts);
}

size_t outcome_count(const outcome *self, uint32_t kind) {
    size_t count = 0;
    for (size_t i = 0; i < self->count; i++)
        count += self->events[i].kind == kind;
    return count;
}

const peaktag_event *outcome_peak_at(const outcome *self, uint64_t offset) {
    for (size_t i = 0; i < self->count; i++)
        if (self->events[i].kind == PEAKTAG_EVENT_PEAK && self->events[i].offset == offset)
            return &self->events[i];
    cr_assert_fail("no peak at %lu among %zu events", offset, self->count);
    abort();
}

void expect_same_events(const outcome *one, const outcome *other, double tolerance) {
    cr_assert_eq(one->count, other->count, "%zu events against %zu", one->count, other->count);
    for (size_t i = 0; i < one->count; i++) {
        const peaktag_event *a = &one->events[i], *b = &other->events[i];
        if (a->kind != b->kind || a->offset != b->offset || a->channel != b->channel ||
            !(fabs(a->score - b->score) <= tolerance * a->score) ||
            (a->reference && strcmp(a->reference, b->reference) != 0))
            cr_assert_fail("event %zu is %.9g at %lu, against %.9g at %lu", i, a->score, a->offset,
                           b->score, b->offset);
    }
}

void expect_burst_train(const outcome *found, size_t count, size_t first, size_t apart,
                        size_t within) {
    cr_assert_eq(found->count, count, "%zu found", found->count);
    for (size_t i = 0; i < count; i++)
        cr_assert_leq(found->events[i].offset - (first + i * apart) + within, 2 * within,
                      "burst %zu is at %lu", i, found->events[i].offset);
}

void expect_train_in(const char *settings, scene *signal, size_t count, size_t first, size_t apart,
                     size_t within) {
    outcome found = trial_run(&(trial){settings}, signal);
    expect_burst_train(&found, count, first, apart, within);
    outcome_free(&found);
    scene_free(signal);
}

const char *beside_the_tests(const char *name) {
    static char path[2 * PATH_MAX];
    char program[PATH_MAX] = "";
    cr_assert_gt(readlink("/proc/self/exe", program, sizeof program - 1), 0);
    (void)snprintf(path, sizeof path, "%.*s%s", (int)(basename(program) - program), program, name);
    return path;
}

void expect_error(int code, int wanted, const char *words) {
    cr_assert_eq(code, wanted, "the code is %d, where \"%s\" was due", code, words);
    cr_assert_not_null(strstr(peaktag_last_error(), words), "\"%s\" lacks \"%s\"",
                       peaktag_last_error(), words);
}
