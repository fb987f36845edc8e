/* Where a back end on the CPU writes s(n) for every lag of a job, and its reduction to a result. */
#ifndef HOST_DSP_SCOREBOARD_H
#define HOST_DSP_SCOREBOARD_H

#include "seam/backend.h"

/* Threads that split the grid between them each fill a plane; s(n) is the highest of the planes. */
typedef struct {
    float *scores;  /* [plane][row][run][lag] */
    uint16_t *bins; /* the same; not used with a grid of one frequency */
    tile_summary *tiles;
    search_hit *hits;
} scoreboard;

/* Makes room for `planes` planes of the largest job. Returns false if memory runs out. */
bool scoreboard_create(scoreboard *board, const bank_plan *plan, uint32_t planes,
                       bank_shape *shape);
void scoreboard_destroy(scoreboard *board);

search_result scoreboard_report(scoreboard *board, const bank_plan *plan, const search_job *job,
                                uint32_t planes, struct thread_pool *pool);

/* Rounding can pass 1, and samples that overflow float32 give NaN. */
static inline float score_in_range(float score) {
    const float positive = score > 0 ? score : 0;
    return positive < 1 ? positive : 1;
}

#endif
