#include "peaks/fit/model.h"

#include "peaks/fit/pieces.h"

PORTABLE void model_place(signal_model *self, const peak_window *window, double frequency) {
    self->lag = (int64_t)window->lag;
    self->dwell = self->period_samples > 0 ? (int64_t)window->dwell : 0;
    const bank_plan *plan = window->plan;
    self->slip = plan_period_offset(plan, plan_code_doppler_of(plan, window->bin));
    self->frequency = frequency;
}

PORTABLE void model_fill(signal_model *self, const peak_window *window,
                         const whitened_reference *wanted, const signal_fit *fit) {
    model_place(self, window, fit->at.frequency);
    self->pad = model_pad(window, wanted->whitened == wanted->plain ? PLAIN_PAD : WHITENED_PAD);
    const size_t count = self->length + 2 * (size_t)self->pad;
    vector_copy(fit_filter(window), self->length, self->filter);
    vector_copy(fit_arrival(window, wanted->whitened, fit->at, self->pad), count, self->arrival);
    const cf64 response = correlation_of(self->arrival + self->pad, self->filter, self->length);
    vector_scale(self->arrival, count, cabs(response) > 1e-12 ? (cf32)(1 / response) : 0);
}

PORTABLE void model_copy(signal_model *self, const signal_model *from) {
    signal_model made = *from;
    made.correlations = self->correlations;
    made.filter = self->filter;
    made.arrival = self->arrival;
    *self = made;
    vector_copy(from->correlations, from->periods + 2 * ((size_t)from->length + from->pad),
                self->correlations);
}

PORTABLE void model_add(const signal_model *self, residual_samples *left, float sign) {
    const number_range periods = periods_over(self, left->indices);
    for (int64_t period = periods.first; period < periods.end; period++) {
        const piece one = piece_of(self, period);
        const number_range both = range_overlap(one.indices, left->indices);
        if (range_count(both) > 0)
            vector_add_scaled(left->samples + (both.first - left->indices.first),
                              arrival_at(self, &one, both.first), range_count(both),
                              sign * one.amplitude);
    }
}
