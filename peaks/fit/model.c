#include "peaks/fit/model.h"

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
