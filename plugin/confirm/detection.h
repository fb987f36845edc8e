/* An event that waits to be published, and what is needed to resolve it against interferers. */
#ifndef PLUGIN_CONFIRM_DETECTION_H
#define PLUGIN_CONFIRM_DETECTION_H

#include "peaks/decide/task.h"
#include "peaktag/peaktag.h"
#include "plugin/bank/bank.h"
#include "plugin/confirm/models.h"
#include "plugin/symbols/template.h"

/* What a burst's correction needs besides its event. */
typedef struct {
    double phase_step; /* the reference's own, in radians a sample */
    double middle;     /* of the reference, in samples */
} reference_terms;

/* Where a signal lies in the input's spectrum, in cycles a sample. */
typedef struct {
    double centre;
    double apart;     /* as in band_least_apart() */
    double passband;  /* the width of its sub-band's filter; or infinite */
    bool is_mirrored; /* it lies at minus its centre too */
    spectral_skirts skirts;
} signal_band;

/* How a known word's peak competes with others. Distances are in samples. */
typedef struct {
    uint32_t together; /* peaks nearer than this are of one instant */
    uint32_t spacing;
    uint32_t reach; /* of the peaks that decide on it; 0 if no demodulator searches for it */
    uint32_t symbols;
    double band, match;
    double margin;         /* of a match by symbols */
    payload_start payload; /* and what followed it */
    bool is_demodulated;   /* it was found by its symbols */
    bool is_misread;       /* it has more errors than a match by symbols may have */
    bool may_overlap;
} word_rivalry;

typedef struct {
    uint64_t index, order; /* as in a candidate_peak */
    peaktag_event event;
    signal_estimate estimate;
    reference_terms terms;
    uint32_t subband;
    signal_band band;
    word_rivalry word;

    /* For a signal that may have interferers. */
    signal_model *model;  /* which it owns; or NULL */
    double power, energy; /* |c|^2 and the window's energy, for each period */
    least_shares least;
    uint8_t pass;             /* as in a candidate_peak */
    bool is_hidden;           /* it is cancelled from others, but is not reported */
    uint32_t spacing;         /* within which `overlap` is still to be enforced; or 0 */
    uint64_t interferers_end; /* its interferers come before this index */
    number_range separated;   /* its row's signals at these lags are cancelled already */
} detection;

/* These fill in the event, but for its time, and the tag's place. A best lag's tag is on the last
 * sample that was searched, which is given. */
void detection_of_peak(detection *self, const bank *of, const signal_estimate *peak);
void detection_of_best(detection *self, const bank *of, const signal_estimate *best, uint64_t last);

/* The same for a candidate that has been confirmed. It leaves the model to its caller. */
void detection_of_result(detection *self, const bank *of, const peak_result *result);

static inline double distance_round_circle(double cycles) {
    return fabs(cycles - rint(cycles));
}

/* In cycles a sample, round the circle, to the other's centre or to its mirror image. */
static inline double bands_distance(const signal_band *one, const signal_band *other) {
    const double apart = distance_round_circle(one->centre - other->centre);
    return one->is_mirrored ? fmin(apart, distance_round_circle(one->centre + other->centre))
                            : apart;
}

/* Whether they are of one reference and channel, and were searched for together. */
static inline bool detections_share_row(const detection *one, const detection *other) {
    return one->order == other->order && one->subband == other->subband;
}

#endif
