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

/* Makes room for `planes` planes of the largest job. Returns false if memory runs out. */
bool scoreboard_create(scoreboard *board, const bank_plan *plan, uint32_t planes,
                       bank_shape *shape);
void scoreboard_destroy(scoreboard *board);

/* Leaves the job's result in the bank. Only a stage can fail. */
int scoreboard_report(scoreboard *board, host_bank *bank, const search_job *job, uint32_t planes);

/* Rounding can pass 1, and samples that overflow float32 give NaN. */
static inline float score_in_range(float score) {
    const float positive = score > 0 ? score : 0;
    return positive < 1 ? positive : 1;
}

#endif
