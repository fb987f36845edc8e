/* The bars of a weighed job on the CPU, as rules/bar.h defines them. In quiet noise few lags reach
 * the bars' floor, so snapshots are transformed only about those that do. */
#ifndef HOST_DSP_COMMON_JUDGE_H
#define HOST_DSP_COMMON_JUDGE_H

#include "host_dsp/common/bars.h"
#include "host_dsp/common/weigher.h"

typedef struct {
    const weigher *weigher;
    const lane_fft *fft; /* with a snapshot in each lane */

    size_t snapshots, chunks; /* that there is room for, on each channel */
    float *totals;            /* [channel][snapshot] */
    float *through;           /* [row][group][snapshot] */
    atomic_bool *wanted;      /* [channel][chunk of snapshots] */
    size_t batches;           /* of STEPS_AT_ONCE, that there is room for in each run */
    step_bars *bars;          /* [row][run][batch][group] */
    atomic_bool *wanted_bars; /* [row][run][batch] */
    bool measures_all;
    cf32 *scratch; /* [worker] */
} judge;

/* Returns false if memory runs out. judge_destroy() follows either way. */
bool judge_create(judge *self, const weigher *of);
void judge_destroy(judge *self);

void judge_lay_out(judge *self, job_limit limit, arena *from);

/* For each job, once it has been weighed, the calls come in this order. With `all`, every bar
 * will be asked for. */
void judge_begin(judge *self, bool all);
/* No bar of a tile is under this, in any of those groups. */
float judge_floor(const judge *self, job_tile tile, number_range groups);
/* The tile's bars will be asked for. Any threads may call this at once. */
void judge_want(judge *self, job_tile tile);
void judge_measure(judge *self);

static inline step_bar judge_bar(const judge *self, uint32_t row, uint32_t run, uint32_t group,
                                 uint32_t step) {
    const size_t batch =
        ((size_t)row * self->weigher->job->runs + run) * self->batches + step / STEPS_AT_ONCE;
    const step_bars *own = &self->bars[batch * self->weigher->plan->weighing.groups + group];
    return (step_bar){own->least[step % STEPS_AT_ONCE], own->firm[step % STEPS_AT_ONCE]};
}

#endif
