/* What the core asks of a back end, and what it gets back.
 *
 *   bank  the references of one length, which share a grid and their window energies
 *   row   one channel against one of a bank's references: channel * references + reference
 *   run   consecutive lags: all of a job's lags or, when integrating, one dwell's
 *   look  one of the periods whose scores a dwell averages; one, when not integrating
 *   pace  neighbours on the grid whose looks are the same time apart
 *   tile  the lags of a run whose windows end in one frame; in a dwell, `frame` lags at a time
 *   group neighbours on the grid, which meet the same noise
 *   hit   a lag worth the core's attention
 *
 * A job depends on the ring alone, so any back end can run it, in any size, again. */
#ifndef BACKEND_JOB_H
#define BACKEND_JOB_H

#include <math.h>

#include "backend/ring.h"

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

/* What moves a signal's carrier by some share also makes it repeat that much faster. */
typedef struct {
    uint32_t bins;        /* in each pace; or 0, if every frequency has the plan's period */
    double slowest, step; /* that share, of the first pace and from each to the next */
} pace_plan;

/* What the bar (rules/bar.h) needs to know of a reference. */
typedef struct {
    float colour;     /* its own, as snapshots read it */
    float sharpening; /* the share by which a colour's excess over 1 is read too low */
    float rarity;     /* ln of its independent cells over the fewest of any in its bank */
    uint32_t windows; /* before a lag's own, that help to judge it */
    bool has_lines;   /* its band is far wider once its strongest bins are cut down */
} reference_band;

/* rules/weighing.h has the terms. */
typedef struct {
    uint32_t bins;               /* M; or 0, in a bank that never weighs */
    uint32_t patch;              /* bins that count as one, the highest, towards the quiet level */
    uint32_t snapshot;           /* C */
    uint32_t groups, group_bins; /* the second is a power of two, unless there is one group */
    uint32_t windows;            /* the most of any reference */
    bool at_once;                /* its first job will be weighed */
    bool keeps_all;              /* every block that is cut comes back, with a hit over it or not */
    const reference_band *bands;

    /* One array, in this order. */
    const float *taper;  /* [M]: the periodograms' window */
    const float *hann;   /* [C]: the snapshots' */
    const float *shares; /* [M / patch]: of the references' energy, over the grid */
    const float *shapes; /* [reference][group][C]: each band's weights, whose mean is 1 */
} weighing_plan;

typedef struct {
    uint32_t length, references, channels, frame;
    const float *waveforms; /* [reference][length] as I, Q; each of unit energy */
    frequency_grid grid;
    uint32_t looks;
    double period; /* of the looks, in samples; 0 when not integrating */
    pace_plan paces;
    bool best;         /* hits are each tile's best lags, not those that pass the gate */
    uint32_t fft_size; /* 0 leaves it to the back end */
    /* The references' names, if its scores go through the user's stages; or NULL. */
    const char *const *staged_names;
    weighing_plan weighing;
    const struct screen_plan *screen; /* rules/screen.h; or NULL, in a bank that is never screened */
} bank_plan;

typedef struct {
    uint64_t origin; /* position - index, modulo 2^64 */
    uint64_t first;  /* the first lag's index or, when integrating, the first dwell's number */
    uint32_t runs;
    uint32_t lags;           /* in each run */
    uint32_t skew;           /* lags of the first tile that come before the run */
    uint64_t stretch;        /* the position at which its stretch began */
    uint64_t begin, horizon; /* samples outside these positions are not to be read */
    uint64_t end;            /* the position after its last window */
    uint64_t fresh;          /* samples from here to `end` are in no earlier job of any bank */
    bool is_cfar;            /* it is whitened, and its hits must pass a CFAR threshold */
    bool wants_near_misses;  /* a tile with no hit is to give the lag nearest to its threshold */
    float gate;              /* without CFAR: the least score of a hit */
    float height, slope;     /* with CFAR: the test statistic that a hit needs, as in cfar_level */
} search_job;

/* The largest job that a bank takes. */
typedef struct {
    uint32_t runs, lags;
} job_limit;

typedef struct {
    float score;  /* s(n) */
    uint16_t lag; /* within the tile */
    uint16_t bin; /* on the grid */
} search_hit;

typedef struct {
    uint32_t hits;
    uint32_t place : 31;       /* of its hits, in units of plan_tile_hits(), if it has any */
    uint32_t is_near_miss : 1; /* its one entry is under the threshold */
} tile_summary;

typedef struct {
    const tile_summary *tiles; /* [row][run][tile] */
    const search_hit *hits;    /* each tile's in order of lag, from tile_first_hit() */
    uint64_t non_finite;       /* among the fresh samples */

    /* Of a weighed job. */
    const float *bars; /* each hit's firm bar, laid out as the hits are */
    const bool *has_excerpt; /* [block][channel]: it has a gain under 1, and is wanted */
    const float *gains;      /* [block][channel][M], for those */
    sample_ring weighed;     /* likewise */
    uint64_t weighed_shift;  /* a sample lies there at its position less this */
} search_result;

/* How a surface's lags fall into its columns. */
typedef struct {
    uint64_t offset; /* the first lag's index */
    uint64_t lags_each;
    size_t count;
} surface_columns;

HOST_DEVICE double grid_step(const frequency_grid *grid) {
    return (double)grid->numerator / (double)grid->denominator;
}

HOST_DEVICE double grid_frequency(const frequency_grid *grid, uint32_t bin) {
    return grid->lowest + bin * grid_step(grid);
}

/* How a transform of some size reaches the grid. Frequency i uses the reference mixed to frequency
 * i % classes, against the input's spectrum moved down by i / classes * shift bins. */
typedef struct {
    uint32_t classes, shift;
} grid_walk;

HOST_DEVICE grid_walk grid_walk_for(const frequency_grid *grid, uint64_t fft_size) {
    const uint64_t classes = max_u64(1, grid->denominator / fft_size);
    const uint64_t shift = grid->numerator * max_u64(1, fft_size / grid->denominator);
    const grid_walk walk = {(uint32_t)min_u64(classes, grid->count), (uint32_t)(shift % fft_size)};
    return walk;
}

HOST_DEVICE uint32_t grid_walk_shift(grid_walk walk, uint32_t bin, uint32_t fft_size) {
    return bin / walk.classes * walk.shift & (fft_size - 1);
}

HOST_DEVICE uint32_t plan_rows(const bank_plan *plan) {
    return plan->channels * plan->references;
}

HOST_DEVICE uint32_t plan_dwell_lags(const bank_plan *plan) {
    return (uint32_t)ceil(plan->period);
}

HOST_DEVICE uint32_t plan_groups(const bank_plan *plan) {
    return plan->weighing.bins > 0 ? plan->weighing.groups : 1;
}

HOST_DEVICE uint32_t plan_shapes(const bank_plan *plan) {
    return plan->references * plan->weighing.groups;
}

HOST_DEVICE size_t weighing_table_floats(const bank_plan *plan) {
    const weighing_plan *own = &plan->weighing;
    return own->bins + own->bins / own->patch + (plan_shapes(plan) + 1ULL) * own->snapshot;
}

HOST_DEVICE void weighing_point_at(weighing_plan *own, const float *tables) {
    own->taper = tables;
    own->hann = own->taper + own->bins;
    own->shares = own->hann + own->snapshot;
    own->shapes = own->shares + own->bins / own->patch;
}

HOST_DEVICE uint32_t plan_pace_of(const bank_plan *plan, uint32_t bin) {
    return plan->paces.bins > 0 ? bin / plan->paces.bins : 0;
}

HOST_DEVICE uint32_t plan_paces(const bank_plan *plan) {
    return plan_pace_of(plan, plan->grid.count - 1) + 1;
}

/* How much longer a pace's period is than the plan's. */
HOST_DEVICE double plan_slip(const bank_plan *plan, uint32_t pace) {
    const double share = fma((double)pace, plan->paces.step, plan->paces.slowest);
    return -plan->period * share / (1 + share);
}

/* The index of the first lag of one look of a dwell. Dwells start on time at every pace. With fma()
 * written out, every compiler rounds it alike. */
HOST_DEVICE uint64_t plan_paced_index(const bank_plan *plan, uint64_t dwell, uint32_t look,
                                      uint32_t pace) {
    const double on_time = (double)(dwell * plan->looks + look) * plan->period;
    return (uint64_t)round(look > 0 && plan->paces.bins > 0
                               ? fma((double)look, plan_slip(plan, pace), on_time)
                               : on_time);
}

/* At the slowest pace, which reads furthest. */
HOST_DEVICE uint64_t plan_look_index(const bank_plan *plan, uint64_t dwell, uint32_t look) {
    return plan_paced_index(plan, dwell, look, 0);
}

/* Lags leave the history a frame at a time by where they start, which cuts each tile in two at
 * this lag. With `best`, the hits are the best lag of each part that is not empty. */
HOST_DEVICE uint32_t plan_tile_split(const bank_plan *plan) {
    return (plan->length - 1) % plan->frame;
}

HOST_DEVICE uint32_t plan_tile_hits(const bank_plan *plan) {
    return plan->best ? 2 : plan->frame;
}

HOST_DEVICE size_t tile_first_hit(const bank_plan *plan, tile_summary tile) {
    return (size_t)tile.place * plan_tile_hits(plan);
}

/* The position of the first lag of one look of a run. */
HOST_DEVICE uint64_t job_paced_position(const bank_plan *plan, const search_job *job, uint32_t run,
                                        uint32_t look, uint32_t pace) {
    return job->origin +
           (plan->period > 0 ? plan_paced_index(plan, job->first + run, look, pace) : job->first);
}

HOST_DEVICE uint64_t job_look_position(const bank_plan *plan, const search_job *job, uint32_t run,
                                       uint32_t look) {
    return job_paced_position(plan, job, run, look, 0);
}

HOST_DEVICE int64_t job_look_index(const bank_plan *plan, const search_job *job, uint32_t run,
                                   uint32_t look) {
    return (int64_t)(job_look_position(plan, job, run, look) - job->origin);
}

/* The frequencies in each plane of scores, for at most so many planes, or one for each group. No
 * plane has those of two groups. */
HOST_DEVICE uint32_t job_plane_bins(const bank_plan *plan, const search_job *job, uint64_t planes) {
    const uint64_t bins = divide_up(plan->grid.count, planes);
    return (uint32_t)(job->is_cfar && plan->weighing.groups > 1
                          ? min_u64(power_of_two_from(bins), plan->weighing.group_bins)
                          : bins);
}

HOST_DEVICE uint32_t job_run_tiles(const bank_plan *plan, const search_job *job) {
    return (job->skew + job->lags + plan->frame - 1) / plan->frame;
}

HOST_DEVICE uint32_t job_tiles(const bank_plan *plan, const search_job *job) {
    return plan_rows(plan) * job->runs * job_run_tiles(plan, job);
}

/* Tiles are numbered [row][run][tile]. */
typedef struct {
    uint32_t row, run;
    uint32_t from, to; /* the lags of it that the run has */
    int64_t start;     /* its lag 0, within the run */
    size_t place;      /* of that lag's score, among [row][run][lag] */
} job_tile;

HOST_DEVICE job_tile job_tile_of(const bank_plan *plan, const search_job *job, uint32_t number) {
    const uint32_t run_tiles = job_run_tiles(plan, job), run = number / run_tiles;
    const int64_t start = (int64_t)(number % run_tiles * plan->frame) - job->skew;
    const job_tile tile = {run / job->runs,
                           run % job->runs,
                           start < 0 ? job->skew : 0,
                           (uint32_t)min_u64(plan->frame, (uint64_t)(job->lags - start)),
                           start,
                           (size_t)run * job->lags + (size_t)start};
    return tile;
}

#endif
