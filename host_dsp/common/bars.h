/* The bars of neighbouring steps, a vector of them at a time. It is bar_of()'s tuned twin. */
#ifndef HOST_DSP_COMMON_BARS_H
#define HOST_DSP_COMMON_BARS_H

#include "rules/bar.h"

enum { STEPS_AT_ONCE = 16 };

typedef struct {
    float least[STEPS_AT_ONCE], firm[STEPS_AT_ONCE];
} step_bars;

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
void bars_from(const row_noise *noise, uint32_t run, uint32_t first_step, step_bars *bars);

/* The highest sum of `each` values in a row, which may likewise be read beyond. */
float highest_sum(const float *values, size_t count, size_t each);

#endif
