/* The latency of frames while the scope draws them: steadily, and with a stall of a second. */
#include "tools/bench/rows.h"

#ifndef HAVE_OPENGL
void bench_scope(const bench *self) {
    (void)self;
    say("scope is left out: this build has no OpenGL");
}
#else
#include <stdatomic.h>

#include "tools/scope/canvas.h"

enum { FRAME = 512, HISTORY = 256, LENGTH = 4096, PICTURES_BEFORE_STALL = 30 };

typedef struct {
    const bench *bench;
    peaktag *instance;
    bool stalls;
    atomic_bool ready, ended;
    double rate; /* pictures per second */
    bool through_host;
} viewer;

static void *draw(void *argument) {
    viewer *self = argument;
    offscreen_open(PAGE_WIDTH, PAGE_HEIGHT, &self->bench->settings);
    canvas *drawn = canvas_open(self->instance);
    const readings none = {.input = "the benchmark"};
    const canvas_controls controls = {.width = PAGE_WIDTH, .height = PAGE_HEIGHT};
    canvas_draw(drawn, &none, &controls);
    atomic_store(&self->ready, true);
    const double start = seconds_now();
    for (double due = 0; !atomic_load(&self->ended); canvas_pace(&due)) {
        canvas_draw(drawn, &none, &controls);
        if (self->stalls && drawn->painted == PICTURES_BEFORE_STALL)
            sleep_until(seconds_now() + 1);
    }
    self->rate = (double)drawn->painted / (seconds_now() - start);
    self->through_host = drawn->through_host;
    canvas_close(drawn);
    offscreen_close();
    return NULL;
}

static void measure_beside(const bench *self, const char *wait, bool stalls) {
    const short_text plan =
        formatted("backend=cuda report=best frame=%d history=%d wait=%s", FRAME, HISTORY, wait);
    workload load = workload_open(&(workload_plan){&self->settings, plan.text, 1, LENGTH, 3, 0});
    viewer scope = {.bench = self, .instance = load.instance, .stalls = stalls};
    const pthread_t drawing = start_thread(draw, &scope);
    while (!atomic_load(&scope.ready))
        sleep_until(seconds_now() + 1e-3);
    const latency own = measure_own_latency(&load, self->frames, (size_t)FRAME * HISTORY, false);
    atomic_store(&scope.ended, true);
    pthread_join(drawing, NULL);
    workload_close(&load);

    printf("scope%s, wait = %s: %.1f pictures a second by %s; no frame lost\n",
           stalls ? " with a stall of 1 s" : "", wait, scope.rate,
           scope.through_host ? "the host" : "pixel buffers");
    print_figure(formatted("p99.9 (p50 %.1f, p99 %.0f)", own.p50, own.p99).text, own.p999, "us");
    printf("  worst of %zu: %.0f us, %zu over 1 ms; longest stall of the host itself: %.0f us\n",
           self->frames, own.worst, own.late, own.stall);
}

void bench_scope(const bench *self) {
    measure_beside(self, "spin", false);
    measure_beside(self, "spin", true);
    measure_beside(self, "sleep", false);
}
#endif
