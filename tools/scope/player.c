#include "tools/scope/player.h"

#include <errno.h>
#include <math.h>
#include <sys/param.h>

enum { EVENTS_AT_A_TIME = 256, LARGEST_PUSH = 65536 };
#define RATE_SECONDS 0.5  /* over which the rate is taken */
#define STEP_SECONDS 1e-3 /* of a paced file */

/* Returns the timeout for the pull that is to follow. */
static int64_t feed(player *self, double started) {
    peaktag_get_info(self->instance, &self->info);
    uint64_t most = MIN(self->count - self->info.samples, LARGEST_PUSH);
    if (most == 0 && !self->input.ended) {
        self->input.ended = true;
        peaktag_drain(self->instance);
    }
    if (self->speed > 0 && !self->input.ended && !input_is_interrupted()) {
        const double rate = self->speed * self->info.sample_rate;
        const double due = (seconds_now() - started) * rate - (double)self->info.samples;
        if (due < fmax(rate * STEP_SECONDS, 1))
            return (int64_t)(STEP_SECONDS * 1e6);
        most = (uint64_t)fmin((double)most, due);
    }
    return input_feed(&self->input, self->instance, most);
}

int player_run(player *self) {
    peaktag_event events[EVENTS_AT_A_TIME];
    peaktag_output out = {.size = sizeof out,
                          .events = events,
                          .max_events = EVENTS_AT_A_TIME,
                          .event_size = sizeof *events};
    const double started = seconds_now();
    double counted_at = started;
    uint64_t samples = 0; /* since then */
    print_begin(&self->printer, &self->info);
    int code = PEAKTAG_OK;
    while (code == PEAKTAG_OK && (!self->printer.error || self->outlasts_reader)) {
        code = peaktag_pull(self->instance, &out, feed(self, started));
        const uint64_t shift = timeline_restate(self->input.timeline, &out);
        print_events(&self->printer, events, out.event_count);
        const double now = seconds_now();
        samples += out.sample_count;
        pthread_mutex_lock(&self->lock);
        readings_add(&self->readings, &out);
        self->readings.shift = shift;
        self->readings.ended = code != PEAKTAG_OK;
        if (now > counted_at + RATE_SECONDS || counted_at == started)
            self->readings.rate = (double)samples / (now - counted_at);
        pthread_mutex_unlock(&self->lock);
        if (now > counted_at + RATE_SECONDS) {
            counted_at = now;
            samples = 0;
        }
    }
    if (code != PEAKTAG_END)
        input_interrupt();
    errno = self->printer.error;
    return finish_output(code < 0             ? report_failure(code)
                         : self->input.failed ? EXIT_RUNNING
                                              : EXIT_SUCCESS);
}

readings player_readings(player *self) {
    pthread_mutex_lock(&self->lock);
    const readings copy = self->readings;
    pthread_mutex_unlock(&self->lock);
    return copy;
}
