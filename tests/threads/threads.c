/* Every call that may overlap does, while the back end fails over. It is a program of its own
 * because Criterion cannot start under the thread sanitizer. Its arguments are settings. */
#include <complex.h>
#include <math.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "peaktag/cuda.h"

enum { LENGTH = 100, APART = 1000, BURSTS = 1500 };

static float complex period_samples[APART], other[LENGTH];
static peaktag *instance;
static atomic_bool ended;
static pthread_mutex_t lapping = PTHREAD_MUTEX_INITIALIZER;

static void require(bool holds, const char *what) {
    if (!holds) {
        (void)fprintf(stderr, "%s failed: %s\n", what, peaktag_last_error());
        abort();
    }
}

static void *sink(void *unused) {
    for (size_t pushed = 0, taken = 0; pushed < (size_t)BURSTS * APART; pushed += taken) {
        const peaktag_mark time = {sizeof time, PEAKTAG_MARK_TIME, 0, (int64_t)pushed * 1000};
        require(peaktag_mark_next(instance, &time) == PEAKTAG_OK, "marking");
        pthread_mutex_lock(&lapping);
        require(peaktag_push(instance, period_samples + pushed % APART, APART - pushed % APART,
                             &taken) == PEAKTAG_OK,
                "pushing");
        pthread_mutex_unlock(&lapping);
    }
    peaktag_drain(instance);
    return unused;
}

/* With the back end failing under it, a change may be refused. It must not race. */
static void *change(void *unused) {
    for (size_t round = 0; !atomic_load(&ended); round++) {
        const peaktag_reference changed = {sizeof changed, "other",
                                           round % 3 == 2 ? NULL : (const float *)other, LENGTH};
        peaktag_event event;
        peaktag_lookback asked = {sizeof asked, &changed, .events = &event, .max_events = 1,
                                  .event_size = sizeof event};
        require(peaktag_set(instance, round % 2 ? "pfa=1e-12" : "threshold=0.5", NULL) ==
                    PEAKTAG_OK,
                "setting");
        peaktag_set_reference(instance, &changed, NULL);
        peaktag_look_back(instance, &asked);
    }
    return unused;
}

static void *watch(void *unused) {
    while (!atomic_load(&ended)) {
        peaktag_info info = {.size = sizeof info};
        const char *name = NULL;
        size_t length = 0;
        require(peaktag_get_info(instance, &info) == PEAKTAG_OK && peaktag_fd(instance) >= 0 &&
                    peaktag_describe(instance, NULL, 0) > 0 &&
                    peaktag_get_reference(instance, 0, &name, NULL, &length) == PEAKTAG_OK,
                "watching");
    }
    return unused;
}

/* The sink waits while a picture is painted. A view that it laps drops the picture, but has read
 * what was being written. */
static void *paint(void *unused) {
    const peaktag_reference shown = {sizeof shown, "shown", (const float *)period_samples, LENGTH};
    peaktag_view_setup setup = {sizeof setup, &shown, .columns = 16};
    peaktag_view *view = NULL;
    require(peaktag_view_open(instance, &setup, &view) == PEAKTAG_OK, "opening a view");
    float surface[16];
    peaktag_picture picture = {sizeof picture, .surface = surface};
    while (!atomic_load(&ended)) {
        pthread_mutex_lock(&lapping);
        require(peaktag_view_paint(view, &picture) == PEAKTAG_OK, "painting");
        pthread_mutex_unlock(&lapping);
        usleep(5000);
    }
    peaktag_view_close(view);
    return unused;
}

static void lock(void *mutex) {
    pthread_mutex_lock(mutex);
}

static void unlock(void *mutex) {
    pthread_mutex_unlock(mutex);
}

/* The failing back end is a second user of FFTW, outside the core's own lock. */
static void lend_planner_lock(peaktag_setup *setup) {
    static pthread_mutex_t planning = PTHREAD_MUTEX_INITIALIZER;
    setup->lock_planner = lock;
    setup->unlock_planner = unlock;
    setup->planner_context = &planning;
}

int main(int argc, char **argv) {
    unsigned short seed[3] = {1, 2, 3};
    for (size_t n = 0; n < APART; n++)
        period_samples[n] = other[n % LENGTH] = (float complex)cexp(2 * M_PI * I * erand48(seed));
    for (size_t k = 0; k < LENGTH; k++)
        other[k] = conjf(other[k]);
    const peaktag_reference sync = {sizeof sync, "sync", (const float *)period_samples, LENGTH};
    peaktag_setup setup = {sizeof setup,     NULL,  (const char *const *)argv + 1,
                           (size_t)argc - 1, &sync, 1};
    if (getenv("FAIL_AT"))
        lend_planner_lock(&setup);
    require(peaktag_open(&setup, &instance) == PEAKTAG_OK, "opening");

    void *(*const jobs[])(void *) = {sink, change, watch, paint};
    pthread_t threads[4];
    for (size_t i = 0; i < 4; i++)
        require(pthread_create(&threads[i], NULL, jobs[i], NULL) == 0, "starting a thread");
    static float complex samples[4096];
    peaktag_event event;
    peaktag_output out = {sizeof out, &event, 1, sizeof event, samples, .max_samples = 4096};
    size_t found = 0;
    while (peaktag_pull(instance, &out, PEAKTAG_FOREVER) == PEAKTAG_OK)
        if (out.event_count > 0 && event.kind == PEAKTAG_EVENT_PEAK)
            require(event.offset == found++ * APART, "finding each burst once");
    require(found == BURSTS, "finding every burst");
    atomic_store(&ended, true);
    for (size_t i = 0; i < 4; i++)
        pthread_join(threads[i], NULL);
    peaktag_close(instance);
    return EXIT_SUCCESS;
}
