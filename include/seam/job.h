/* What the core asks of a back end, and what it gets back.
 *
 *   bank  the references of one length, which share a grid and their window energies
 *   row   one channel against one of a bank's references: channel * references + reference
 *   run   consecutive lags: all of a job's lags or, when integrating, one dwell's
 *   look  one of the periods whose scores a dwell averages; one, when not integrating
 *   tile  the lags of a run whose windows end in one frame; in a dwell, `frame` lags at a time
 *   hit   a lag worth the core's attention
 *
 * A job depends on the ring alone, so any back end can run it, in any size, again. */
#ifndef SEAM_JOB_H
#define SEAM_JOB_H

#include <math.h>

#include "seam/ring.h"

/* Beside a signal this much stronger in the same transform (120 dB), float32 leaves only rounding
 * error of a window, so it counts as silent. */
#define SILENT_ENERGY_RATIO 1e-12

/* Frequency i is lowest + i * numerator / denominator, in cycles a sample. The denominator is a
 * power of two, which turns most steps into whole-bin shifts of one spectrum. */
typedef struct {
    double lowest;
    uint64_t numerator, denominator;
    uint32_t count;
} frequency_grid;

typedef struct {
    uint32_t length, references, channels, frame;
    const float *waveforms; /* [reference][length] as I, Q; each of unit energy */
    frequency_grid grid;
    uint32_t looks;
    double period;     /* of the looks, in samples; 0 when not integrating */
    bool best;         /* hits are each tile's best lags, not those that pass the gate */
    uint32_t fft_size; /* 0 leaves it to the back end */
    /* The references' names, if its scores go through the user's stages; or NULL. */
    const char *const *staged_names;
} bank_plan;

typedef struct {
    uint64_t origin; /* position - index, modulo 2^64 */
    uint64_t first;  /* the first lag's index or, when integrating, the first dwell's number */
    uint32_t runs;
    uint32_t lags;       /* in each run */
    uint32_t skew;       /* lags of the first tile that come before the run */
    uint64_t begin, end; /* samples outside these positions are not to be read */
    uint64_t fresh;      /* samples from here to `end` are in no earlier job of any bank */
    float gate;
} search_job;

typedef struct {
    float score;  /* s(n) */
    uint16_t lag; /* within the tile */
    uint16_t bin; /* on the grid */
} search_hit;

typedef struct {
    uint32_t hits;
} tile_summary;

typedef struct {
    const tile_summary *tiles; /* [row][run][tile] */
    const search_hit *hits;    /* [row][run][tile][plan_tile_hits()], in order of lag */
    uint64_t non_finite;       /* among the fresh samples */
} search_result;

/* How a surface's lags fall into its columns. */
typedef struct {
    uint64_t offset; /* the first lag's index */
    uint64_t lags_each;
    size_t count;
} surface_columns;

SEAM_INLINE double grid_step(const frequency_grid *grid) {
    return (double)grid->numerator / (double)grid->denominator;
}

SEAM_INLINE double grid_frequency(const frequency_grid *grid, uint32_t bin) {
    return grid->lowest + bin * grid_step(grid);
}

/* How a transform of some size reaches the grid. Frequency i uses the reference mixed to frequency
 * i % classes, against the input's spectrum moved down by i / classes * shift bins. */
typedef struct {
    uint32_t classes, shift;
} grid_walk;

SEAM_INLINE grid_walk grid_walk_for(const frequency_grid *grid, uint64_t fft_size) {
    const uint64_t classes = max_u64(1, grid->denominator / fft_size);
    const uint64_t shift = grid->numerator * max_u64(1, fft_size / grid->denominator);
    const grid_walk walk = {(uint32_t)min_u64(classes, grid->count), (uint32_t)(shift % fft_size)};
    return walk;
}

SEAM_INLINE uint32_t grid_walk_shift(grid_walk walk, uint32_t bin, uint32_t fft_size) {
    return bin / walk.classes * walk.shift & (fft_size - 1);
}

SEAM_INLINE uint32_t plan_rows(const bank_plan *plan) {
    return plan->channels * plan->references;
}

SEAM_INLINE uint32_t plan_dwell_lags(const bank_plan *plan) {
    return (uint32_t)ceil(plan->period);
}

/* The index of the first lag of one look of a dwell. */
SEAM_INLINE uint64_t plan_look_index(const bank_plan *plan, uint64_t dwell, uint32_t look) {
    return (uint64_t)round((double)(dwell * plan->looks + look) * plan->period);
}

/* Lags leave the history a frame at a time by where they start, which cuts each tile in two at
 * this lag. With `best`, the hits are the best lag of each part that is not empty. */
SEAM_INLINE uint32_t plan_tile_split(const bank_plan *plan) {
    return (plan->length - 1) % plan->frame;
}

SEAM_INLINE uint32_t plan_tile_hits(const bank_plan *plan) {
    return plan->best ? 2 : plan->frame;
}

/* The position of the first lag of one look of a run. */
SEAM_INLINE uint64_t job_look_position(const bank_plan *plan, const search_job *job, uint32_t run,
                                       uint32_t look) {
    return job->origin +
           (plan->period > 0 ? plan_look_index(plan, job->first + run, look) : job->first);
}

SEAM_INLINE uint32_t job_run_tiles(const bank_plan *plan, const search_job *job) {
    return (job->skew + job->lags + plan->frame - 1) / plan->frame;
}

#endif
