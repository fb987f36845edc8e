/* The bars of neighbouring steps, a vector of them at a time. It is cfar_threshold_of()'s tuned
 * twin. */
#ifndef HOST_DSP_COMMON_CFAR_VECTOR_H
#define HOST_DSP_COMMON_CFAR_VECTOR_H

#include "rules/cfar.h"

enum { STEPS_AT_ONCE = 16 };

typedef struct {
    float least[STEPS_AT_ONCE], firm[STEPS_AT_ONCE];
} step_thresholds;

/* One row's noise, at one group of frequencies. The powers may be read STEPS_AT_ONCE beyond the
 * last snapshot. */
typedef struct {
    const bank_plan *plan;
    const search_job *job;
    const job_extent *extent;
    const reference_band *band;
    const block_band *in_blocks;
    size_t blocks_apart;
    snapshot_powers powers;
} row_noise;

/* Those of steps that the run does not have are of no use. */
void cfar_thresholds_from(const row_noise *noise, uint32_t run, uint32_t first_step,
                          step_thresholds *thresholds);

/* The highest sum of `each` values in a row, which may likewise be read beyond. */
float highest_sum(const float *values, size_t count, size_t each);

#endif
