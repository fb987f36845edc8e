/* A signal's model, period by period. */
#ifndef PEAKS_FIT_PIECES_H
#define PEAKS_FIT_PIECES_H

#include "peaks/fit/model.h"

PORTABLE_INLINE int64_t window_of(const signal_model *self, int64_t period) {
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
PORTABLE_INLINE piece piece_of(const signal_model *self, int64_t period) {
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
PORTABLE_INLINE number_range periods_over(const signal_model *self, number_range indices) {
    if (self->period_samples == 0)
        return (number_range){0, 1};
    const double before = (double)(indices.first - self->lag - self->length - self->pad);
    const double after = (double)(indices.end - self->lag + self->pad);
    const double period = self->period_samples + self->slip;
    return (number_range){(int64_t)floor(before / period), (int64_t)ceil(after / period) + 1};
}

PORTABLE_INLINE const cf32 *arrival_at(const signal_model *self, const piece *one, int64_t index) {
    return self->arrival + self->pad + (index - one->window);
}

/* A sign of -1 cancels the signal from the residual, and 1 restores it. */
PORTABLE void model_add(const signal_model *self, residual_samples *left, float sign);

#endif
