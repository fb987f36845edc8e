/* Holds the score s(n) of every lag of a job on the CPU, and reduces the scores to candidates. */
#ifndef HOST_DSP_COMMON_SCOREBOARD_H
#define HOST_DSP_COMMON_SCOREBOARD_H

#include "host_dsp/common/host_backend.h"

/* A plane holds each lag's highest score over some adjacent frequencies: one thread's share of the
 * grid and, in a whitened job, at most one group. */
typedef struct scoreboard {
    float *scores;  /* [plane][row][run][lag] */
    uint16_t *bins; /* the same; not used with a grid of one frequency */
    float *spare;   /* a plane for the user's stages to write, if there are any */
    uint32_t hop;   /* lags in a strip, if the job is screened; otherwise 0 */
    bool *is_kept;  /* [strip][plane]: the screen kept it, so it has scores */
    lag_frame_summary *lag_frames;
    candidate_cell *candidates;
    float *thresholds;
    bool *has_whitened_block;

    /* Set by scoreboard_report(). */
    const bank_plan *plan;
    const search_job *job;
    cfar_estimator *cfar;
    uint32_t planes, plane_bins;
    size_t plane_size;
    void (*on_lag_frame)(const struct scoreboard *self, uint32_t number);
} scoreboard;

/* Allocates `planes` planes for the bank's largest job, whitened or not as the current one is. */
void scoreboard_lay_out(scoreboard *self, const host_bank *bank, uint32_t planes, arena *from);

/* Sets bank->result, from planes of `plane_bins` frequencies. For a screened job, the caller has
 * already run cfar_measure(). Only a user's stage can fail. */
int scoreboard_report(scoreboard *self, host_bank *bank, uint32_t plane_bins);

#endif
