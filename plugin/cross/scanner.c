#include "plugin/cross/scanner.h"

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
    scanner_close(self);
    transform_destroy(&self->fft);
    free(self->taps);
    free(self->responses);
    free(self->frequencies);
}

int scanner_open(scanner *self, backend *on) {
    TRY(on->table->cross->open(on->handle, &self->layout->plan, &self->map, &self->shape));
    self->on = on;
    return PEAKTAG_OK;
}

void scanner_close(scanner *self) {
    if (self->on && !self->on->hung)
        self->on->table->cross->close(self->map);
    self->on = NULL;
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

/* Each of a block's steps waits for the last, so a sleep's lateness would add up. */
int scanner_await(scanner *self) {
    enum { AWAKE_NS = 2000000 };
    for (const int64_t since = now_ns();; eventcount_nap(NULL, 0, since + AWAKE_NS)) {
        const bool late = backend_is_late(self->on, since);
        const int code = backend_answer(
            self->on, self->on->table->cross->collect(self->map, &self->result), late);
        if (code != BACKEND_BUSY)
            return code;
    }
}

int scanner_start(scanner *self) {
    self->job.frequencies = self->frequencies;
    self->job.responses = (const float *)self->responses;
    TRY(self->on->table->cross->scan(self->map, &self->job));
    self->job.filters = 0;
    self->job.fresh = self->job.end;
    return PEAKTAG_OK;
}

int scanner_peek(scanner *self, const map_area *areas, uint32_t count) {
    TRY(self->on->table->cross->peek(self->map, areas, count));
    return scanner_await(self);
}

double scanner_energy(const scanner *self) {
    double energy = 0;
    for (uint32_t i = 0; i < self->layout->plan.batches; i++)
        energy += self->result.energies[i].residue;
    return energy;
}
