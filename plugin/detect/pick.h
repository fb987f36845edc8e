/* Picks peaks, a dwell's peaks or each frame's best lag from a back end's candidate cells. */
#ifndef PLUGIN_DETECT_PICK_H
#define PLUGIN_DETECT_PICK_H

#include "plugin/bank/bank.h"
#include "plugin/detect/candidates.h"
#include "plugin/detect/copies.h"
#include "plugin/detect/threshold.h"
#include "plugin/detect/traces.h"

typedef struct {
    const bank *bank;
    sliding_max *rows;
    secondary_list *secondary_peaks; /* for each row */
    cfar_level needed;               /* cached for the last `pfa`, as it is slow to solve */
    whitened_block_list whitened_blocks;
    uint64_t oldest_needed; /* as in a search_job */
    copy_list copies;       /* for the next job */
} picker;

typedef struct {
    candidate_heap *candidates;
    const threshold_setting *thresholds;
    lag_traces traces;
    thread_pool *pool; /* for CFAR jobs */
} pick_target;

/* Starts from zeroed memory, and does nothing a second time. picker_free() follows either way. */
int picker_make(picker *self, const bank *of);
void picker_free(picker *self);
void picker_clear(picker *self);

/* Sets a job's fixed threshold or CFAR level, to let through all that the target needs. */
void pick_set_thresholds(picker *self, const pick_target *target, search_job *job);

/* Takes in the result of the next job in order. */
int pick_job(picker *self, const pick_target *target, const search_job *job,
             const search_result *result);

/* The span has no more lags, so every unbeaten candidate is a peak. */
int pick_rest(picker *self, const pick_target *target);

/* The index before which every peak has been picked, given the count that has been searched. */
uint64_t pick_frontier(const picker *self, const bank *of, uint64_t searched);

#endif
