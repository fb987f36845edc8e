/* Turns a back end's hits into finds: peaks, a dwell's peaks, or each frame's best lag. */
#ifndef PLUGIN_DETECT_PICK_H
#define PLUGIN_DETECT_PICK_H

#include "plugin/bank/bank.h"
#include "plugin/detect/finds.h"
#include "plugin/detect/sliding_max.h"
#include "plugin/detect/threshold.h"

/* What a back end's float32 score must reach for the exact one to be worth working out. It is
 * kept, as finding it from a `pfa` takes a search. */
typedef struct {
    double pfa;
    float score;
} known_gate;

typedef struct {
    const bank *bank;
    sliding_max *rows;
    known_gate *gates; /* each member's, and then one that is under them all */
} picker;

typedef struct {
    find_heap *finds;
    const threshold *thresholds;
    float *scores;        /* s(n) at each of the ring's samples and channels, or NULL */
    uint64_t scores_mask; /* the ring's capacity - 1 */
} pick_target;

/* Starts from zeroed memory, and does nothing a second time. picker_free() follows either way. */
int picker_make(picker *self, const bank *of);
void picker_free(picker *self);
void picker_clear(picker *self);

/* The gate that lets through all that the target needs of a job. */
float pick_gate(picker *self, const pick_target *target, const search_job *job);

/* Takes in the result of the next job in order. */
int pick_job(picker *self, const pick_target *target, const search_job *job,
             const search_result *result);

/* The span has no more lags, so no rival is still to come. */
int pick_rest(picker *self, const pick_target *target);

/* The index before which every find has been made, once the search has come to that count. */
uint64_t pick_frontier(const picker *self, const bank *of, uint64_t searched);

#endif
