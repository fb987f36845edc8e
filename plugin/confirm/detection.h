/* An event that waits to be published, and what is needed to tell whether it stands. */
#ifndef PLUGIN_CONFIRM_DETECTION_H
#define PLUGIN_CONFIRM_DETECTION_H

#include "peaktag/peaktag.h"
#include "plugin/fit/model.h"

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
    uint64_t interferers_end; /* it meets those that come before this index */
    number_range separated;   /* its row's signals at these lags are out of its samples already */
} detection;

/* What a search has measured. A best lag has only the first five. */
typedef struct {
    uint32_t row;
    uint64_t offset;
    double score;
    double frequency; /* in cycles a sample */
    double delay;     /* of a live reference's signal, in samples */
    double fraction, phase, gain;
    double power, noise; /* at the filter's output */
} signal_estimate;

/* These fill in the event, but for its time, and the tag's place. A best lag's tag is on the last
 * sample that was searched, which is given. */
void detection_of_peak(detection *self, const bank *of, const signal_estimate *peak);
void detection_of_best(detection *self, const bank *of, const signal_estimate *best, uint64_t last);

#endif
