/* Where a back end on the CPU writes s(n) for every lag of a job, and its reduction to a result. */
#ifndef HOST_DSP_COMMON_SCOREBOARD_H
#define HOST_DSP_COMMON_SCOREBOARD_H

#include "host_dsp/common/host_backend.h"

/* Threads that split the grid between them each fill a plane; s(n) is the highest of the planes. */
typedef struct {
    float *scores;  /* [plane][row][run][lag] */
    uint16_t *bins; /* the same; not used with a grid of one frequency */
    float *spare;   /* a plane for the user's stages to write, if there are any */
    tile_summary *tiles;
    search_hit *hits;
} scoreboard;

/* Takes room for `planes` planes of the bank's largest job. */
void scoreboard_lay_out(scoreboard *board, const host_bank *bank, uint32_t planes, arena *from);

/* Leaves the job's result in the bank. Only a stage can fail. */
int scoreboard_report(scoreboard *board, host_bank *bank, const search_job *job, uint32_t planes);

#endif
