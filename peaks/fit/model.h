/* A detected signal as samples, to be cancelled from a channel or from another signal's
 * correlation. In a dwell it repeats, and extends before the first period and after the last. */
#ifndef PEAKS_FIT_MODEL_H
#define PEAKS_FIT_MODEL_H

#include "peaks/fit/fit.h"

typedef struct {
    int64_t lag;                 /* of its first window */
    int64_t dwell;               /* counted from index 0 */
    double period_samples, slip; /* its own period is their sum */
    double frequency;
    uint32_t channel, periods, length, pad;
    cf32 *correlations; /* [periods], and then the other two */
    cf32 *filter;       /* [length], of unit energy */
    cf32 *arrival;      /* [pad + length + pad], which gives a correlation of 1 */
} signal_model;

/* Samples by which an arrival rings beyond its window: from its delay, and from whitening. */
enum { PLAIN_PAD = 32, WHITENED_PAD = 512 };

HOST_DEVICE uint32_t model_pad(const peak_window *window, uint32_t wanted) {
    return (uint32_t)min_u64(wanted, (window->size - window->length) / 2);
}

/* The values that a window's model may need. */
HOST_DEVICE size_t model_room(const peak_window *window) {
    return window->plan->periods + 2 * ((size_t)window->length + model_pad(window, WHITENED_PAD));
}

/* An empty model, whose arrays lie in `room`. */
PORTABLE_INLINE signal_model model_in(const peak_window *window, cf32 *room) {
    const bank_plan *plan = window->plan;
    return (signal_model){.period_samples = plan->period_samples,
                          .channel = window->channel,
                          .periods = plan->periods,
                          .length = plan->length,
                          .correlations = room,
                          .filter = room + plan->periods,
                          .arrival = room + plan->periods + plan->length};
}

HOST_DEVICE bool model_shares_dwell(const signal_model *self, const peak_window *window) {
    return self->dwell == (int64_t)window->dwell && self->channel == window->channel;
}

/* Sets where it lies, and leaves its arrays. */
PORTABLE void model_place(signal_model *self, const peak_window *window, double frequency);

/* Copies another of the same window. */
PORTABLE void model_copy(signal_model *self, const signal_model *from);

/* Fills it from the window's last fit, which wrote its correlations. */
PORTABLE void model_fill(signal_model *self, const peak_window *window,
                         const whitened_reference *wanted, const signal_fit *fit);

#endif
