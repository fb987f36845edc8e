/* The bars of a weighed job on the CPU, as rules/cfar.h defines them. In quiet noise few lags reach
 * the bars' floor, so snapshots are transformed only about those that do. */
#ifndef HOST_DSP_COMMON_CFAR_ESTIMATOR_H
#define HOST_DSP_COMMON_CFAR_ESTIMATOR_H

#include "host_dsp/common/cfar_vector.h"
#include "host_dsp/common/whitener.h"

typedef struct {
    const whitener *whitener;
    const lane_fft *fft; /* with a snapshot in each lane */

    size_t snapshots, chunks;       /* that there is room for, on each channel */
    float *totals;                  /* [channel][snapshot] */
    float *through;                 /* [row][group][snapshot] */
    atomic_bool *wanted;            /* [channel][chunk of snapshots] */
    size_t batches;                 /* of STEPS_AT_ONCE, that there is room for in each run */
    step_thresholds *thresholds;    /* [row][run][batch][group] */
    atomic_bool *wanted_thresholds; /* [row][run][batch] */
    bool measures_all;
    cf32 *scratch; /* [worker] */
} cfar_estimator;

/* Returns false if memory runs out. cfar_destroy() follows either way. */
bool cfar_create(cfar_estimator *self, const whitener *of);
void cfar_destroy(cfar_estimator *self);

void cfar_lay_out(cfar_estimator *self, job_limit limit, arena *from);

/* For each job, once it has been weighed, the calls come in this order. With `all`, every bar
 * will be asked for. */
void cfar_begin(cfar_estimator *self, bool all);
/* No bar of a tile is under this, in any of those groups. */
float cfar_floor(const cfar_estimator *self, job_lag_frame lag_frame, number_range groups);
/* The tile's bars will be asked for. Any threads may call this at once. */
void cfar_want(cfar_estimator *self, job_lag_frame lag_frame);
void cfar_measure(cfar_estimator *self);

static inline step_threshold cfar_threshold_at(const cfar_estimator *self, uint32_t row,
                                               uint32_t run, uint32_t group, uint32_t step) {
    const size_t batch =
        ((size_t)row * self->whitener->job->runs + run) * self->batches + step / STEPS_AT_ONCE;
    const step_thresholds *own =
        &self->thresholds[batch * self->whitener->plan->whitening.groups + group];
    return (step_threshold){own->least[step % STEPS_AT_ONCE], own->firm[step % STEPS_AT_ONCE]};
}

#endif
