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
} code_doppler_plan;

/* What the bar (rules/cfar.h) needs to know of a reference. */
typedef struct {
    float noise_ratio;     /* its own, as snapshots read it */
    float sharpening;      /* the share by which a colour's excess over 1 is read too low */
    float log_extra_cells; /* ln of its independent cells over the fewest of any in its bank */
    uint32_t windows;      /* before a lag's own, that help to judge it */
    bool has_lines;        /* its band is far wider once its strongest bins are cut down */
} reference_band;

/* rules/whitening.h has the terms. */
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
} whitening_plan;

typedef struct {
    uint32_t length, references, channels, frame;
    const float *waveforms; /* [reference][length] as I, Q; each of unit energy */
    frequency_grid grid;
    uint32_t periods;
    double period_samples; /* of the looks, in samples; 0 when not integrating */
    code_doppler_plan code_dopplers;
    bool best;         /* hits are each tile's best lags, not those that pass the gate */
    uint32_t fft_size; /* 0 leaves it to the back end */
    /* The references' names, if its scores go through the user's stages; or NULL. */
    const char *const *staged_names;
    whitening_plan whitening;
    const struct screen_plan
        *screen; /* rules/screen.h; or NULL, in a bank that is never screened */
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
    float fixed_threshold;   /* without CFAR: the least score of a hit */
    float statistic, slope;  /* with CFAR: the test statistic that a hit needs, as in cfar_level */
} search_job;

/* The largest job that a bank takes. */
typedef struct {
    uint32_t runs, lags;
} job_limit;

typedef struct {
    float score;  /* s(n) */
    uint16_t lag; /* within the tile */
    uint16_t bin; /* on the grid */
} candidate_cell;

typedef struct {
    uint32_t candidates;
    uint32_t place : 31; /* of its hits, in units of plan_lag_frame_candidates(), if it has any */
    uint32_t is_near_miss : 1; /* its one entry is under the threshold */
} lag_frame_summary;

typedef struct {
    const lag_frame_summary *lag_frames; /* [row][run][tile] */
    const candidate_cell
        *candidates;     /* each tile's in order of lag, from lag_frame_first_candidate() */
    uint64_t non_finite; /* among the fresh samples */

    /* Of a weighed job. */
    const float *thresholds;        /* each hit's firm bar, laid out as the hits are */
    const bool *has_whitened_block; /* [block][channel]: it has a gain under 1, and is wanted */
    const float *gains;             /* [block][channel][M], for those */
    sample_ring whitened;           /* likewise */
    uint64_t whitened_shift;        /* a sample lies there at its position less this */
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
    return (uint32_t)ceil(plan->period_samples);
}

HOST_DEVICE uint32_t plan_groups(const bank_plan *plan) {
    return plan->whitening.bins > 0 ? plan->whitening.groups : 1;
}

HOST_DEVICE uint32_t plan_shapes(const bank_plan *plan) {
    return plan->references * plan->whitening.groups;
}

HOST_DEVICE size_t whitening_table_floats(const bank_plan *plan) {
    const whitening_plan *own = &plan->whitening;
    return own->bins + own->bins / own->patch + (plan_shapes(plan) + 1ULL) * own->snapshot;
}

HOST_DEVICE void whitening_point_at(whitening_plan *own, const float *tables) {
    own->taper = tables;
    own->hann = own->taper + own->bins;
    own->shares = own->hann + own->snapshot;
    own->shapes = own->shares + own->bins / own->patch;
}

HOST_DEVICE uint32_t plan_code_doppler_of(const bank_plan *plan, uint32_t bin) {
    return plan->code_dopplers.bins > 0 ? bin / plan->code_dopplers.bins : 0;
}

HOST_DEVICE uint32_t plan_code_dopplers(const bank_plan *plan) {
    return plan_code_doppler_of(plan, plan->grid.count - 1) + 1;
}

/* How much longer a pace's period is than the plan's. */
HOST_DEVICE double plan_slip(const bank_plan *plan, uint32_t code_doppler) {
    const double share =
        fma((double)code_doppler, plan->code_dopplers.step, plan->code_dopplers.slowest);
    return -plan->period_samples * share / (1 + share);
}

/* The index of the first lag of one look of a dwell. Dwells start on time at every pace. With fma()
 * written out, every compiler rounds it alike. */
HOST_DEVICE uint64_t plan_doppler_index(const bank_plan *plan, uint64_t dwell, uint32_t period,
                                        uint32_t code_doppler) {
    const double on_time = (double)(dwell * plan->periods + period) * plan->period_samples;
    return (uint64_t)round(period > 0 && plan->code_dopplers.bins > 0
                               ? fma((double)period, plan_slip(plan, code_doppler), on_time)
                               : on_time);
}

/* At the slowest pace, which reads furthest. */
HOST_DEVICE uint64_t plan_period_index(const bank_plan *plan, uint64_t dwell, uint32_t period) {
    return plan_doppler_index(plan, dwell, period, 0);
}

/* Lags leave the history a frame at a time by where they start, which cuts each tile in two at
 * this lag. With `best`, the hits are the best lag of each part that is not empty. */
HOST_DEVICE uint32_t plan_lag_frame_split(const bank_plan *plan) {
    return (plan->length - 1) % plan->frame;
}

HOST_DEVICE uint32_t plan_lag_frame_candidates(const bank_plan *plan) {
    return plan->best ? 2 : plan->frame;
}

HOST_DEVICE size_t lag_frame_first_candidate(const bank_plan *plan, lag_frame_summary lag_frame) {
    return (size_t)lag_frame.place * plan_lag_frame_candidates(plan);
}

/* The position of the first lag of one look of a run. */
HOST_DEVICE uint64_t job_doppler_position(const bank_plan *plan, const search_job *job,
                                          uint32_t run, uint32_t period, uint32_t code_doppler) {
    return job->origin + (plan->period_samples > 0
                              ? plan_doppler_index(plan, job->first + run, period, code_doppler)
                              : job->first);
}

HOST_DEVICE uint64_t job_period_position(const bank_plan *plan, const search_job *job, uint32_t run,
                                         uint32_t period) {
    return job_doppler_position(plan, job, run, period, 0);
}

HOST_DEVICE int64_t job_period_index(const bank_plan *plan, const search_job *job, uint32_t run,
                                     uint32_t period) {
    return (int64_t)(job_period_position(plan, job, run, period) - job->origin);
}

/* The frequencies in each plane of scores, for at most so many planes, or one for each group. No
 * plane has those of two groups. */
HOST_DEVICE uint32_t job_plane_bins(const bank_plan *plan, const search_job *job, uint64_t planes) {
    const uint64_t bins = divide_up(plan->grid.count, planes);
    return (uint32_t)(job->is_cfar && plan->whitening.groups > 1
                          ? min_u64(power_of_two_from(bins), plan->whitening.group_bins)
                          : bins);
}

HOST_DEVICE uint32_t job_run_lag_frames(const bank_plan *plan, const search_job *job) {
    return (job->skew + job->lags + plan->frame - 1) / plan->frame;
}

HOST_DEVICE uint32_t job_lag_frames(const bank_plan *plan, const search_job *job) {
    return plan_rows(plan) * job->runs * job_run_lag_frames(plan, job);
}

/* Tiles are numbered [row][run][tile]. */
typedef struct {
    uint32_t row, run;
    uint32_t from, to; /* the lags of it that the run has */
    int64_t start;     /* its lag 0, within the run */
    size_t place;      /* of that lag's score, among [row][run][lag] */
} job_lag_frame;

HOST_DEVICE job_lag_frame job_lag_frame_of(const bank_plan *plan, const search_job *job,
                                           uint32_t number) {
    const uint32_t run_lag_frames = job_run_lag_frames(plan, job), run = number / run_lag_frames;
    const int64_t start = (int64_t)(number % run_lag_frames * plan->frame) - job->skew;
    const job_lag_frame lag_frame = {run / job->runs,
                                     run % job->runs,
                                     start < 0 ? job->skew : 0,
                                     (uint32_t)min_u64(plan->frame, (uint64_t)(job->lags - start)),
                                     start,
                                     (size_t)run * job->lags + (size_t)start};
    return lag_frame;
}

#endif
