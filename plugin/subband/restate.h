/* Restates a sub-band's detection in the input's own samples and frequencies. */
#ifndef PLUGIN_SUBBAND_RESTATE_H
#define PLUGIN_SUBBAND_RESTATE_H

#include "plugin/search/search.h"
#include "plugin/subband/plan.h"

typedef struct {
    const subband_plan *plan;
    const bank *input; /* at the input's rate */
    const span *in;    /* the input's */
    const search_goal *goal;
} restatement;

/* `made` starts zeroed, and stays so if the signal is not to be reported. `scratch` is a window's,
 * for the input's bank. Returns false if memory runs out. */
bool restate_detection(const restatement *self, const detection *found, cf32 *scratch,
                       detection *made);

#endif
