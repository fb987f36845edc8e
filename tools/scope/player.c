#include "tools/scope/player.h"

#include <math.h>
#include <sys/param.h>

#include "tools/detect/margins.h"

enum { EVENTS_AT_A_TIME = 256, LARGEST_PUSH = 65536, LEAST_FRAMES = 256 };
#define RATE_SECONDS 0.5  /* over which the rate is taken */
#define STEP_SECONDS 1e-3 /* between pushes of a paced file */

/* The spacing of margins, in lags, that gives a picture LEAST_FRAMES of them. Small frames are
 * slow, so a long input gets no more margins per sample than it would without dwells. */
static uint64_t margins_apart(const player *self, dwell_shape dwell) {
    const uint64_t samples =
        MIN(self->count, self->input.file ? self->input.info.samples : UINT64_MAX);
    if (dwell.period == 0)
        return samples / LEAST_FRAMES;
    return MAX((uint64_t)dwell.period / LEAST_FRAMES,
               MIN(samples / LEAST_FRAMES, USUAL_FRAME) / dwell.count);
}

void player_open(player *self, int argc, char **argv, settings_options *settings) {
    self->input = input_open(argc, argv, settings);
    self->readings.input = self->input.name;
    const dwell_shape dwell = dwell_shape_of(settings);
    const bool has_margins = margins_exist(settings);
    if (has_margins)
        margins_ask(settings, margins_apart(self, dwell));
    self->instance = open_instance(settings, &self->info);
    if (has_margins)
        self->readings.trail = trail_open(
            self->info.channels, dwell.period > 0 ? (uint64_t)dwell.period : self->info.history);
}

void player_close(player *self) {
    free(self->readings.trail);
    input_close(&self->input);
    peaktag_close(self->instance);
}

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
    return self->input.feed(&self->input, self->instance, most);
}

int player_run(player *self) {
    peaktag_event events[EVENTS_AT_A_TIME];
    peaktag_output out = output_for(events, EVENTS_AT_A_TIME);
    trail *margins = self->readings.trail;
    if (margins)
        margins_make_room(&out, self->info.channels);
    const double started = seconds_now();
    double counted_at = started;
    uint64_t samples = 0; /* since counted_at */
    print_begin(&self->printer, &self->info);
    int code = PEAKTAG_OK;
    while (code == PEAKTAG_OK && (!self->printer.error || self->outlasts_reader)) {
        code = peaktag_pull(self->instance, &out, feed(self, started));
        if (margins && code == PEAKTAG_OK)
            trail_add(margins, &out);
        const uint64_t shift = input_index(&self->input, out.offset) - out.offset;
        out.horizon += shift;
        for (size_t i = 0; i < out.event_count; i++)
            events[i] = input_restate(&self->input, events[i]);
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
    free(out.margins);
    print_summary(&self->printer);
    if (code == PEAKTAG_END)
        input_say_warnings(&self->input, self->instance);
    else
        input_interrupt();
    const int status = self->input.failed ? EXIT_RUNNING : EXIT_SUCCESS;
    return print_finish(&self->printer, code < 0 ? report_failure(code) : status);
}

readings player_readings(player *self) {
    pthread_mutex_lock(&self->lock);
    const readings copy = self->readings;
    pthread_mutex_unlock(&self->lock);
    return copy;
}
