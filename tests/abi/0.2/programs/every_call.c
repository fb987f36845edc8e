/* Makes every call of 0.2, and asserts what it gives. Each struct that the library is handed ends
 * at a page that cannot be touched, so a library that goes past the struct's `size` crashes. */
#define _GNU_SOURCE
#include <assert.h>
#include <complex.h>
#include <math.h>
#include <peaktag/cuda.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { LENGTH = 64, SAMPLES = 4096, LOST = 1000, FIRST = 700, SECOND = 2500, MOST_EVENTS = 8 };

static float complex chirp[LENGTH], air[SAMPLES];

static void *fenced(size_t bytes) {
    const size_t page = (size_t)sysconf(_SC_PAGESIZE);
    char *pages = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert(pages != MAP_FAILED && mprotect(pages + page, page, PROT_NONE) == 0);
    return pages + page - bytes;
}

#define NEW(type, ...)                                                                             \
    ((type *)memcpy(fenced(sizeof(type)), &(type){.size = sizeof(type), __VA_ARGS__}, sizeof(type)))
#define OK(call) assert((call) == PEAKTAG_OK)
#define NEAR(value, expected) assert(fabs((value) - (expected)) < 1e-3)
#define SAME(text, expected) assert(strcmp(text, expected) == 0)

/* A stage that doubles the samples, which shows in each peak's gain. */
static const char *double_samples(void *state, const peaktag_block *block) {
    (void)state;
    for (size_t i = 0; i < 2 * block->count * block->channels; i++)
        block->out[i] = 2 * block->in[i];
    return NULL;
}

static const char *make_doubler(const peaktag_stage_setup *setup, peaktag_stage *stage) {
    SAME(setup->arguments, "twice");
    assert(setup->context == air && setup->sample_rate == 1e6 && setup->channels == 1);
    stage->kind = PEAKTAG_STAGE_SAMPLES;
    stage->run = stage->twin = double_samples;
    return NULL;
}

static peaktag_reference *chirp_named(const char *name) {
    return NEW(peaktag_reference, .name = name, .samples = (const float *)chirp, .length = LENGTH);
}

static peaktag *open_instance(void) {
    static const char *const settings[] = {"sample_rate=1e6", "backend=liquid", "threshold=0.5"};
    peaktag_setup *setup =
        NEW(peaktag_setup, .settings = settings, .setting_count = 3,
            .references = chirp_named("chirp"), .reference_count = 1, .stage_count = 1,
            .stages = NEW(peaktag_stage_entry, "doubler", make_doubler, "twice", air));
    char text[16];
    OK(peaktag_read_setting(setup, "threshold", text, sizeof text));
    SAME(text, "0.5");
    peaktag *instance = NULL;
    OK(peaktag_open(setup, &instance));
    return instance;
}

/* The signal twice, with a gap between: once pushed, and once written in place. */
static void feed(peaktag *instance) {
    size_t count = 0;
    void *space = NULL;
    OK(peaktag_mark_next(instance, NEW(peaktag_mark, .flags = PEAKTAG_MARK_TIME, .time_ns = 5)));
    OK(peaktag_push(instance, air, SAMPLES, &count));
    assert(count == SAMPLES);
    OK(peaktag_mark_next(instance, NEW(peaktag_mark, .flags = PEAKTAG_MARK_GAP, .lost = LOST)));
    OK(peaktag_reserve(instance, &space, &count));
    assert(count >= SAMPLES);
    memcpy(space, air, sizeof air);
    OK(peaktag_commit(instance, SAMPLES));
}

static void check_peak(const peaktag_event *peak, const char *name, uint64_t offset) {
    assert(peak->kind == PEAKTAG_EVENT_PEAK && peak->offset == offset && peak->channel == 0);
    SAME(peak->reference, name);
    NEAR(peak->score, 1);
    NEAR(peak->gain, 0.5);
    NEAR(peak->phase, M_PI / 2);
}

static void check_stream(peaktag *instance) {
    static float complex samples[SAMPLES];
    peaktag_event events[MOST_EVENTS];
    peaktag_output *out =
        NEW(peaktag_output, .events = fenced(sizeof *events), .max_events = 1,
            .event_size = sizeof *events, .samples = samples, .max_samples = SAMPLES);
    assert(poll(&(struct pollfd){peaktag_fd(instance), POLLIN, 0}, 1, 60000) == 1);
    size_t found = 0, handed_on = 0;
    for (int status = PEAKTAG_OK; status != PEAKTAG_END;) {
        status = peaktag_pull(instance, out, PEAKTAG_FOREVER);
        assert(status >= 0 && found < MOST_EVENTS);
        assert(memcmp(samples, air + handed_on % SAMPLES, out->sample_count * sizeof *air) == 0);
        handed_on += out->sample_count;
        if (out->event_count)
            events[found++] = *out->events;
    }
    assert(found == 5 && handed_on == 2 * SAMPLES);
    check_peak(&events[0], "chirp", FIRST);
    assert(events[0].has_time && events[0].time_ns == 5 + 1000 * FIRST);
    check_peak(&events[1], "chirp", SECOND);
    assert(events[2].kind == PEAKTAG_EVENT_GAP && events[2].lost == LOST);
    assert(events[2].offset == SAMPLES + LOST);
    check_peak(&events[3], "chirp", SAMPLES + LOST + FIRST);
    check_peak(&events[4], "chirp", SAMPLES + LOST + SECOND);
}

static void check_look_back(peaktag *instance) {
    peaktag_lookback *request =
        NEW(peaktag_lookback, .reference = chirp_named("again"), .max_events = 1,
            .events = fenced(sizeof(peaktag_event)), .event_size = sizeof(peaktag_event));
    OK(peaktag_look_back(instance, request));
    assert(request->offset == SAMPLES + LOST && request->peaks == 2 && request->event_count == 1);
    check_peak(request->events, "again", SAMPLES + LOST + FIRST);
}

static void check_view(peaktag *instance) {
    enum { COLUMNS = 64 };
    float surface[COLUMNS];
    peaktag_view *view = NULL;
    peaktag_view_setup *setup =
        NEW(peaktag_view_setup, .reference = chirp_named("seen"), .columns = COLUMNS);
    OK(peaktag_view_open(instance, setup, &view));
    assert(setup->frequencies == 1);
    peaktag_picture *picture = NEW(peaktag_picture, .surface = surface);
    OK(peaktag_view_paint(view, picture));
    assert(picture->offset == SAMPLES + LOST && picture->lags == SAMPLES - LENGTH + 1);
    NEAR(surface[SECOND / picture->column_lags], 1);
    NEAR(surface[0], 0);
    peaktag_view_close(view);
}

static void check_facts(peaktag *instance) {
    peaktag_info *info = NEW(peaktag_info);
    OK(peaktag_get_info(instance, info));
    SAME(info->backend, "liquid");
    SAME(info->format, "cf32");
    SAME(info->report, "peaks");
    assert(info->sample_rate == 1e6 && info->sample_bytes == 8 && info->frame == 512);
    assert(info->references == 1 && info->shortest == LENGTH);
    assert(info->samples == 2 * SAMPLES && info->peaks == 4 && info->gaps == 1);
    char text[8];
    assert(peaktag_describe(instance, text, sizeof text) > sizeof text && strlen(text) == 7);
    assert(strverscmp(peaktag_version(), PEAKTAG_VERSION) >= 0);
}

static void check_changes(peaktag *instance) {
    uint64_t from = 1;
    OK(peaktag_reset(instance));
    OK(peaktag_set(instance, "pfa=1e-6", &from));
    assert(from == 0);
    assert(peaktag_set(instance, "threshold=7", NULL) == PEAKTAG_ERROR_SETTINGS);
    assert(strstr(peaktag_last_error(), "threshold"));
    OK(peaktag_set_reference(instance, chirp_named("added"), NULL));
    const char *name = NULL;
    float complex copy[LENGTH];
    size_t length = LENGTH;
    OK(peaktag_get_reference(instance, 1, &name, (float *)copy, &length));
    SAME(name, "added");
    assert(length == LENGTH && memcmp(copy, chirp, sizeof chirp) == 0);
    /* It was not opened for input from a GPU. */
    assert(peaktag_cuda_push(instance, NEW(peaktag_cuda_input, .samples = air, .count = 1),
                             &length) == PEAKTAG_ERROR_USAGE);
}

int main(void) {
    for (int k = 0; k < LENGTH; k++) {
        chirp[k] = (float complex)cexp(I * M_PI * k * k / LENGTH);
        air[FIRST + k] = air[SECOND + k] = 0.25f * I * chirp[k];
    }
    peaktag *instance = open_instance();
    feed(instance);
    OK(peaktag_drain(instance));
    check_stream(instance);
    check_look_back(instance);
    check_view(instance);
    check_facts(instance);
    check_changes(instance);
    peaktag_close(instance);
    puts("every call works");
}
