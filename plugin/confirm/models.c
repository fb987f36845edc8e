#include "plugin/confirm/models.h"

signal_model *model_allocate(const peak_window *window) {
    signal_model *self = malloc(sizeof *self + model_room(window) * sizeof(cf32));
    if (self)
        *self = model_in(window, (cf32 *)(self + 1));
    return self;
}

void model_on_grid(signal_model *self, const peak_window *window) {
    model_place(self, window, window_frequency(window));
    window_mixed(window, self->frequency, self->filter);
    for (uint32_t period = 0; period < self->periods; period++)
        self->correlations[period] = (cf32)correlation_of(
            window_read(window, period, window->scratch), self->filter, self->length);
}

/* A delay d turns a reference by its own carrier, and changes 2 (1 - |next|) d^2 of its energy
 * besides. For a narrow reference that is under a fit's error, and needs no transform. */
void model_fill_at(signal_model *self, const peak_window *window, fit_point at, cf32 correlation) {
    const cf32 next = window->reference->next;
    model_place(self, window, at.frequency);
    self->correlations[0] = correlation;
    if (2 * (1 - cabsf(next)) * at.delay * at.delay < FAINTEST) {
        self->pad = 0;
        window_waveform(window, window->scratch);
        mix_scaled(window->scratch, self->length, at.frequency, cexp(-I * cargf(next) * at.delay),
                   self->filter);
        vector_copy(self->filter, self->length, self->arrival);
        return;
    }
    const whitened_reference wanted = residual_prepare(window);
    self->pad = model_pad(window, PLAIN_PAD);
    const cf32 *arrival = fit_arrival(window, wanted.whitened, at, self->pad);
    const double energy = energy_of(arrival + self->pad, self->length) + 1e-30;
    mix_scaled(arrival, self->length + 2 * (size_t)self->pad, 0,
               cexp(-2 * M_PI * I * at.frequency * self->pad) / sqrt(energy), self->arrival);
    vector_copy(self->arrival + self->pad, self->length, self->filter);
}

/* A dwell's periods overlap at the same few shifts, so each shift's response is cached. */
typedef struct {
    int64_t shifts[16];
    cf32 responses[16];
    size_t count;
} response_cache;

static cf32 response_to(const signal_model *self, const piece *one, const signal_model *into,
                        number_range window, response_cache *known) {
    const size_t room = sizeof known->shifts / sizeof *known->shifts;
    const number_range both = range_overlap(one->indices, window);
    if (range_count(both) == 0)
        return 0;
    for (size_t i = 0; i < min_u64(known->count, room); i++)
        if (known->shifts[i] == one->window - window.first)
            return known->responses[i];
    const size_t place = known->count++ % room;
    known->shifts[place] = one->window - window.first;
    return known->responses[place] =
               (cf32)correlation_of(arrival_at(self, one, both.first),
                                    into->filter + (both.first - window.first), range_count(both));
}

void model_leak(const signal_model *self, const signal_model *into, cf32 *leaks) {
    response_cache known = {0};
    for (uint32_t own = 0; own < into->periods; own++) {
        const number_range window = {window_of(into, own), window_of(into, own) + into->length};
        const number_range periods = periods_over(self, window);
        leaks[own] = 0;
        for (int64_t period = periods.first; period < periods.end; period++) {
            const piece one = piece_of(self, period);
            leaks[own] += one.amplitude * response_to(self, &one, into, window, &known);
        }
    }
}

double model_overlap(const signal_model *self, const signal_model *other) {
    const number_range window = {other->lag, other->lag + other->length};
    const number_range periods = periods_over(self, window);
    const int64_t length =
        self->period_samples > 0 ? (int64_t)fmin(self->length, self->period_samples) : self->length;
    size_t samples = 0;
    for (int64_t period = periods.first; period < periods.end; period++)
        samples += range_count(range_overlap(
            (number_range){window_of(self, period), window_of(self, period) + length}, window));
    return (double)samples / self->length;
}

double model_correlation(const signal_model *self, const signal_model *other) {
    const number_range window = {other->lag, other->lag + other->length};
    const number_range periods = periods_over(self, window);
    response_cache known = {0};
    double response = 0;
    for (int64_t period = periods.first; period < periods.end; period++) {
        const piece one = piece_of(self, period);
        response += cabsf(response_to(self, &one, other, window, &known));
    }
    return response * response;
}
