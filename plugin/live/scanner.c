#include "plugin/live/scanner.h"

#include <string.h>

#include "host_dsp/math/mixer.h"

int scanner_make(scanner *self, const cross_layout *layout, const backend_host *host) {
    const cross_plan *plan = &layout->plan;
    self->layout = layout;
    self->frequencies = calloc(plan->most_filters, sizeof(double));
    self->responses = vector_allocate((size_t)plan->most_filters * plan->filter_size, sizeof(cf32));
    self->taps = vector_allocate(plan->filter_size, sizeof(cf32));
    if (!self->frequencies || !self->responses || !self->taps ||
        !transform_create(&self->fft, host, plan->filter_size))
        return fail_memory("a live reference");
    return PEAKTAG_OK;
}

void scanner_free(scanner *self) {
    transform_destroy(&self->fft);
    free(self->taps);
    free(self->responses);
    free(self->frequencies);
}

cf32 *scanner_begin_filter(const scanner *self) {
    return memset(self->taps, 0, self->layout->plan.taps * sizeof(cf32));
}

void scanner_add_filter(scanner *self, double frequency) {
    const cross_plan *plan = &self->layout->plan;
    vector_scale(self->taps, plan->taps, 1.0F / (float)plan->filter_size);
    transform_run(&self->fft, self->taps, plan->taps,
                  self->responses + (size_t)self->job.filters * plan->filter_size);
    self->frequencies[self->job.filters++] = frequency;
}

int scanner_start(scanner *self) {
    self->job.frequencies = self->frequencies;
    self->job.responses = (const float *)self->responses;
    TRY(self->calls->scan(self->map, &self->job));
    self->job.filters = 0;
    self->job.fresh = self->job.end;
    self->is_busy = true;
    return BACKEND_BUSY;
}

int scanner_peek(scanner *self, const map_area *areas, uint32_t count) {
    TRY(self->calls->peek(self->map, areas, count));
    self->is_busy = true;
    return BACKEND_BUSY;
}

int scanner_poll(scanner *self) {
    const int code = self->is_busy ? self->calls->collect(self->map, &self->result) : PEAKTAG_OK;
    self->is_busy = code == BACKEND_BUSY;
    return code;
}
