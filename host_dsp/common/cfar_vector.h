/* The vectorised form of cfar_threshold_of(), for STEPS_AT_ONCE consecutive steps. */
#ifndef HOST_DSP_COMMON_CFAR_VECTOR_H
#define HOST_DSP_COMMON_CFAR_VECTOR_H

#include "rules/cfar.h"

enum { STEPS_AT_ONCE = 16 };

typedef struct {
    float least[STEPS_AT_ONCE], cfar[STEPS_AT_ONCE];
} step_thresholds;

/* One row's noise, from its first group of frequencies on. `powers` must be readable for
 * STEPS_AT_ONCE values past the last snapshot. */
typedef struct {
    const bank_plan *plan;
    const search_job *job;
    const job_extent *extent;
    const reference_band *band;
    const block_band *in_blocks;
    size_t blocks_apart;
    snapshot_powers powers;
    size_t groups_apart; /* in the powers through them; `in_blocks` has them side by side */
} row_noise;

/* Fills in `thresholds` for each group. Those of steps past the run's end are meaningless. */
void cfar_thresholds_from(const row_noise *noise, uint32_t run, uint32_t first_step,
                          step_thresholds *thresholds);

/* The highest sum of `each` consecutive values. It reads up to STEPS_AT_ONCE past the last. */
float highest_sum(const float *values, size_t count, size_t each);

#endif
