/* Turns a back end's hits into finds: peaks, a dwell's peaks, or each frame's best lag. */
#ifndef PLUGIN_DETECT_PICK_H
#define PLUGIN_DETECT_PICK_H

#include "plugin/bank/bank.h"
#include "plugin/detect/finds.h"
#include "plugin/detect/threshold.h"

typedef struct {
    find_heap *finds;
    const threshold *thresholds;
    uint32_t history;     /* in frames */
    float *scores;        /* the stream's, or NULL */
    uint64_t scores_mask; /* the ring's capacity - 1 */
} picker;

/* Takes in the result of the bank's oldest job, and moves its frontier on. */
int pick_job(const picker *self, bank *from, const search_job *job, const search_result *result);

/* The bank has no more lags in this stretch, so no rival is still to come. */
int pick_rest(const picker *self, bank *from);

/* The bank's frontier, given how far it has searched. */
uint64_t pick_frontier(const bank *from);

#endif
