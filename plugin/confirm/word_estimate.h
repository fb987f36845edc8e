/* Makes a detection of a word that a demodulator has found. */
#ifndef PLUGIN_CONFIRM_WORD_ESTIMATE_H
#define PLUGIN_CONFIRM_WORD_ESTIMATE_H

#include "plugin/confirm/rivals.h"
#include "plugin/input/timeline.h"
#include "plugin/symbols/match.h"

typedef struct {
    const symbol_plan *plan;
    const bank *bank;
    const ring_pair *rings;
    const span *in;
    uint64_t begin, end;      /* the input's lags that count */
    uint32_t channel, number; /* the input's channel, and the one that was cut from it */
    cf32 *scratch;            /* two of the bank's transforms */
} word_place;

/* Returns false if its window is not whole, or it is only what the channel's filter lets through.
 */
bool word_estimate(const word_place *at, const word_match *match, detection *made);

#endif
