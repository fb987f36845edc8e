/* A whitened job's CFAR thresholds on the CPU, as rules/cfar.h defines them. In noise, few lags
 * reach the thresholds' lower bound, so only the snapshots around those are transformed. */
#ifndef HOST_DSP_COMMON_CFAR_ESTIMATOR_H
#define HOST_DSP_COMMON_CFAR_ESTIMATOR_H

#include "host_dsp/common/cfar_vector.h"
#include "host_dsp/common/whitener.h"

typedef struct {
    const whitener *whitener;
    const bank_plan *plan;
    const lane_fft *fft; /* with a snapshot in each lane */

    size_t snapshots, chunks;       /* capacity of each channel */
    float *totals;                  /* [channel][snapshot] */
    float *through;                 /* [row][group][snapshot] */
    atomic_bool *wanted;            /* [channel][chunk of snapshots] */
    size_t batches;                 /* capacity of each run, in STEPS_AT_ONCE steps */
    step_thresholds *thresholds;    /* [row][run][batch][group] */
    atomic_bool *wanted_thresholds; /* [row][run][batch] */
    bool measures_all;
    cf32 *scratch; /* [worker] */
} cfar_estimator;

/* Returns false if memory runs out. Call cfar_destroy() either way. */
bool cfar_create(cfar_estimator *self, const whitener *of);
void cfar_destroy(cfar_estimator *self);

void cfar_lay_out(cfar_estimator *self, job_limit limit, arena *from);

/* After a job is whitened, call the next four in order. `all` requests every threshold. */
void cfar_begin(cfar_estimator *self, bool all);
/* A lower bound on a lag frame's thresholds in those groups. */
float cfar_floor(const cfar_estimator *self, job_lag_frame frame, number_range groups);
/* Requests a lag frame's thresholds. Thread-safe. */
void cfar_want(cfar_estimator *self, job_lag_frame frame);
void cfar_measure(cfar_estimator *self);

static inline number_range lag_frame_steps(const cfar_estimator *self, job_lag_frame frame) {
    const search_job *job = self->whitener->job;
    return (number_range){step_of(self->plan, job, frame.run, frame.start + frame.from),
                          step_of(self->plan, job, frame.run, frame.start + frame.to - 1) + 1};
}

static inline step_threshold cfar_threshold_at(const cfar_estimator *self, uint32_t row,
                                               uint32_t run, uint32_t group, uint32_t step) {
    const size_t batch =
        ((size_t)row * self->whitener->job->runs + run) * self->batches + step / STEPS_AT_ONCE;
    const step_thresholds *own = &self->thresholds[batch * self->plan->whitening.groups + group];
    return (step_threshold){own->least[step % STEPS_AT_ONCE], own->cfar[step % STEPS_AT_ONCE]};
}

#endif
