/* An event that waits to be published, and what is needed to tell whether it stands. */
#ifndef PLUGIN_EXPLAIN_SIGHTING_H
#define PLUGIN_EXPLAIN_SIGHTING_H

#include "peaktag/peaktag.h"
#include "plugin/explain/model.h"
#include "plugin/input/timeline.h"

/* The shares of its power with which a signal would still pass. */
typedef struct {
    double as_it_is;
    double in_white; /* in white noise of its window's energy, so it falls with that */
} least_shares;

typedef struct {
    uint64_t index, order; /* as in a find */
    peaktag_event event;
    double own_turn; /* its reference's, in radians a sample, which `phase` has a fraction of */

    /* Of a signal that others may account for. */
    signal_model *model;  /* which it owns; or NULL */
    double power, energy; /* |c|^2 and its windows', for each look */
    least_shares least;
    bool is_hidden;   /* it accounts for others, but is no signal of its own */
    uint32_t spacing; /* within which `overlap` holds, if picking has not seen to that; or 0 */
    uint64_t company; /* it meets those that come before this index */
    number_range separated; /* its row's signals at these lags are out of its samples already */
} sighting;

static inline void event_set_time(peaktag_event *event, const sample_clock *clock, double rate) {
    event->has_time = clock->set && event->offset >= clock->index;
    if (event->has_time)
        event->time_ns = clock_time(clock, event->offset, rate);
}

#endif
