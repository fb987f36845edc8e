/* Where a back end on the CPU writes s(n) for every lag of a job, and its reduction to a result. */
#ifndef HOST_DSP_COMMON_SCOREBOARD_H
#define HOST_DSP_COMMON_SCOREBOARD_H

#include "host_dsp/common/host_backend.h"

/* Each plane has the highest score among some neighbours on the grid: a thread's share of them, and
 * in a weighed job no more than one group. */
typedef struct {
    float *scores;  /* [plane][row][run][lag] */
    uint16_t *bins; /* the same; not used with a grid of one frequency */
    float *spare;   /* a plane for the user's stages to write, if there are any */
    /* In a screened job, of strips of `hop` lags: whether each has any scores. Otherwise 0. */
    uint32_t hop;
    bool *is_kept; /* [strip][plane] */
    lag_frame_summary *lag_frames;
    candidate_cell *candidates;
    float *thresholds;
    bool *has_whitened_block;
} scoreboard;

/* Takes room for `planes` planes of the largest job of the bank's present kind. */
void scoreboard_lay_out(scoreboard *board, const host_bank *bank, uint32_t planes, arena *from);

/* Leaves the job's result in the bank, from planes of that many frequencies. A screened job's
 * judge has measured already. Only a stage can fail. */
int scoreboard_report(scoreboard *board, host_bank *bank, uint32_t plane_bins);

#endif
