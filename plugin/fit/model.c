#include "plugin/fit/model.h"

#include <string.h>

#include "host_dsp/math/energy.h"
#include "host_dsp/math/mixer.h"

/* Samples by which an arrival rings beyond its window: from its delay, and from whitening. */
enum { PLAIN_PAD = 32, WHITENED_PAD = 512 };

static uint32_t pad_within(const bank *of, uint32_t wanted) {
    return (uint32_t)min_u64(wanted, (of->fft.size - of->plan.length) / 2);
}

signal_model *model_allocate(const bank *of) {
    const bank_plan *plan = &of->plan;
    const size_t values = plan->periods + 2 * ((size_t)plan->length + pad_within(of, WHITENED_PAD));
    signal_model *self = malloc(sizeof *self + values * sizeof(cf32));
    if (self)
        *self = (signal_model){.period_samples = plan->period_samples,
                               .periods = plan->periods,
                               .length = plan->length,
                               .filter = self->correlations + plan->periods,
                               .arrival = self->correlations + plan->periods + plan->length};
    return self;
}

static void place_at(signal_model *self, const peak_window *window, double frequency) {
    self->lag = (int64_t)window->lag;
    self->dwell = self->period_samples > 0 ? (int64_t)window->dwell : 0;
    const bank_plan *plan = &window->bank->plan;
    self->slip = plan_period_offset(plan, plan_code_doppler_of(plan, window->bin));
    self->frequency = frequency;
}

void model_on_grid(signal_model *self, const peak_window *window) {
    place_at(self, window, window_frequency(window));
    mix(bank_waveform(window->bank, window->row), self->length, self->frequency, self->filter);
    for (uint32_t period = 0; period < self->periods; period++)
        self->correlations[period] = (cf32)correlation_of(
            window_read(window, period, window->scratch), self->filter, self->length);
}

void model_fill(signal_model *self, const peak_window *window, const whitened_reference *wanted,
                const signal_fit *fit) {
    place_at(self, window, fit->at.frequency);
    self->pad =
        pad_within(window->bank, wanted->whitened == wanted->plain ? PLAIN_PAD : WHITENED_PAD);
    const size_t count = self->length + 2 * (size_t)self->pad;
    memcpy(self->filter, fit_filter(window), self->length * sizeof(cf32));
    memcpy(self->arrival, fit_arrival(window, wanted->whitened, fit->at, self->pad),
           count * sizeof(cf32));
    const double complex response =
        correlation_of(self->arrival + self->pad, self->filter, self->length);
    vector_scale(self->arrival, count, cabs(response) > 1e-12 ? (cf32)(1 / response) : 0);
}

/* A delay d turns a reference by its own carrier, and changes 2 (1 - |next|) d^2 of its energy
 * besides. For a narrow reference that is under a fit's error, and needs no transform. */
void model_fill_at(signal_model *self, const peak_window *window, fit_point at, cf32 correlation) {
    const cf32 next = bank_member_of(window->bank, window->row)->next;
    place_at(self, window, at.frequency);
    self->correlations[0] = correlation;
    if (2 * (1 - cabsf(next)) * at.delay * at.delay < FAINTEST) {
        self->pad = 0;
        window_waveform(window, window->scratch);
        mix_scaled(window->scratch, self->length, at.frequency, cexp(-I * cargf(next) * at.delay),
                   self->filter);
        memcpy(self->arrival, self->filter, self->length * sizeof(cf32));
        return;
    }
    const whitened_reference wanted = residual_prepare(window);
    self->pad = pad_within(window->bank, PLAIN_PAD);
    const cf32 *arrival = fit_arrival(window, wanted.whitened, at, self->pad);
    const double energy = energy_of(arrival + self->pad, self->length) + 1e-30;
    mix_scaled(arrival, self->length + 2 * (size_t)self->pad, 0,
               cexp(-2 * M_PI * I * at.frequency * self->pad) / sqrt(energy), self->arrival);
    memcpy(self->filter, self->arrival + self->pad, self->length * sizeof(cf32));
}

static int64_t window_of(const signal_model *self, int64_t period) {
    const int64_t first = self->dwell * self->periods;
    const double on_time = (double)(first + period) * self->period_samples;
    return self->lag + llround(fma((double)period, self->slip, on_time)) -
           llround((double)first * self->period_samples);
}

/* One period's share of the signal. */
typedef struct {
    int64_t window;
    number_range indices;
    cf32 amplitude;
} piece;

/* The windows of a reference that is longer than the period overlap, so each gives one period. */
static piece piece_of(const signal_model *self, int64_t period) {
    const int64_t window = window_of(self, period);
    const int64_t measured = period < 0 ? 0 : (int64_t)min_u64((uint64_t)period, self->periods - 1);
    const double turns = self->frequency * (double)(window - window_of(self, measured));
    piece made = {window,
                  {window - self->pad, window + self->length + self->pad},
                  self->correlations[measured]};
    if (period != measured)
        made.amplitude *= (cf32)cexp(2 * M_PI * I * turns);
    if (self->period_samples > 0 && self->length > ceil(self->period_samples))
        made.indices = (number_range){window, window_of(self, period + 1)};
    return made;
}

/* The periods whose pieces may reach those indices. */
static number_range periods_over(const signal_model *self, number_range indices) {
    if (self->period_samples == 0)
        return (number_range){0, 1};
    const double before = (double)(indices.first - self->lag - self->length - self->pad);
    const double after = (double)(indices.end - self->lag + self->pad);
    const double period = self->period_samples + self->slip;
    return (number_range){(int64_t)floor(before / period), (int64_t)ceil(after / period) + 1};
}

static const cf32 *arrival_at(const signal_model *self, const piece *one, int64_t index) {
    return self->arrival + self->pad + (index - one->window);
}

void model_add(const signal_model *self, residual_samples *left, float sign) {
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
