/* What the core asks of a back end, and what it gets back.
 *
 *   bank          the references of one length, which share a grid and their window energies
 *   row           one channel against one of a bank's references: channel * references + reference
 *   run           consecutive lags: all of a job's lags or, when integrating, one dwell's
 *   period        one of the repeats whose scores a dwell averages; one, when not integrating
 *   code Doppler  adjacent bins of the grid that are given the same length of period
 *   lag frame     a run's lags whose windows end in one frame; in a dwell, `frame` lags at a time
 *   group         adjacent bins of the grid, which share one estimate of the in-band noise
 *   candidate     a lag that the core is to examine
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

/* A carrier that is shifted by a share d has a period of 1 / (1 + d) times the nominal. */
typedef struct {
    uint32_t bins;        /* for each value of d; or 0, if every frequency has the nominal period */
    double slowest, step; /* the lowest d, and the step to the next */
} code_doppler_plan;

enum { MOST_WINDOWS = 16 }; /* before a lag's own, that show its background */

/* What the CFAR threshold (rules/cfar.h) needs to know of a reference. */
typedef struct {
    float noise_ratio; /* of the reference itself, as snapshots measure it */
    float sharpening;  /* a ratio r is corrected to r + sharpening * max(r - 1, 0) */
    float line_share;  /* of its energy, which a narrow notch may take; at most 1 - MAIN_SHARE */
    float log_extra_cells; /* ln of its independent cells over the fewest of any in its bank */
    uint32_t windows;      /* before a lag's own, that add to its noise estimate */
} reference_band;

/* rules/blanking.h has the terms. */
typedef struct {
    uint32_t cell;  /* its samples, a power of two; or 0, in a bank that never blanks */
    uint32_t span;  /* in cells, up to BLANKER_SPAN */
    float ratio;    /* T */
    uint32_t keyed; /* cells that sustain an on-off word without being consecutive; or 0 */
} blanker_plan;

/* rules/whitening.h has the terms. */
typedef struct {
    uint32_t bins;               /* M; or 0, in a bank that never whitens */
    uint32_t patch;              /* bins whose maximum counts once towards the quiet level */
    uint32_t snapshot;           /* C */
    uint32_t groups, group_bins; /* the second is a power of two, unless there is one group */
    uint32_t windows;            /* the most of any reference */
    float copy_score;            /* COPY_SCORE, times the least that a clean copy scores */
    bool at_once;                /* its first job will be whitened */
    bool returns_all;            /* every whitened block is returned, even with no candidate */
    blanker_plan blanker;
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
    double period_samples; /* 0 when not integrating */
    code_doppler_plan code_dopplers;
    bool best;         /* candidates are each lag frame's best lags, whatever their scores */
    uint32_t fft_size; /* 0 leaves it to the back end */
    const char *const *staged_names; /* the references', if stages run on the scores; or NULL */
    whitening_plan whitening;
    /* rules/screen.h; or NULL, if it is never screened. With one, no job wants near misses. */
    const struct screen_plan *screen;
} bank_plan;

typedef struct {
    uint64_t origin; /* position - index, modulo 2^64 */
    uint64_t first;  /* the first lag's index or, when integrating, the first dwell's number */
    uint32_t runs;
    uint32_t lags;           /* in each run */
    uint32_t skew;           /* lags of the first lag frame that come before the run */
    uint64_t stretch;        /* the position at which its stretch began */
    uint64_t begin, horizon; /* samples outside these positions are not to be read */
    uint64_t end;            /* the position after its last window */
    uint64_t fresh;          /* samples from here to `end` are in no earlier job of any bank */
    uint64_t oldest_needed;  /* the first position at which lent whitened samples may be read */
    bool is_cfar;            /* it is whitened, and candidates must pass the CFAR threshold */
    bool wants_near_misses;  /* a lag frame with no candidate gives its nearest miss */
    float fixed_threshold;   /* without CFAR: the least score of a candidate */
    float statistic, slope;  /* with CFAR: the least test statistic, as in cfar_level */
} search_job;

/* The largest job that a bank takes. */
typedef struct {
    uint32_t runs, lags;
} job_limit;

typedef struct {
    float score;  /* s(n) */
    uint16_t lag; /* within the lag frame */
    uint16_t bin; /* on the grid */
} candidate_cell;

typedef struct {
    uint32_t candidates;
    uint32_t place : 31;       /* of its candidates, for lag_frame_first_candidate() */
    uint32_t is_near_miss : 1; /* its one entry is under the threshold */
} lag_frame_summary;

typedef struct {
    const lag_frame_summary *lag_frames; /* [row][run][lag frame] */
    const candidate_cell *candidates;    /* in order of lag within each lag frame */
    uint64_t non_finite;                 /* among the fresh samples */

    /* Of a whitened job. */
    const float *thresholds;        /* each candidate's CFAR threshold, at the same place */
    const bool *has_whitened_block; /* [block][channel]: filtered or blanked, and wanted */
    const bool *hides_copies;       /* [block][channel]: may_hide_copies(), for any reference */
    const float *gains;             /* [block][channel][M], for those blocks */
    sample_ring whitened;           /* the samples of those blocks */
    uint64_t whitened_shift;        /* a sample's position, less its place in `whitened` */

    /* If these are set, `whitened` and `gains` are lent until a job's `oldest_needed` has passed
     * them. These are the same arrays on the device. */
    const unsigned char *device_whitened;
    const float *device_gains;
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

/* The period at one code Doppler less the nominal period, in samples. */
HOST_DEVICE double plan_period_offset(const bank_plan *plan, uint32_t code_doppler) {
    const double share =
        fma((double)code_doppler, plan->code_dopplers.step, plan->code_dopplers.slowest);
    return -plan->period_samples * share / (1 + share);
}

/* The index of the first lag of one period of a dwell. Dwells start on time at every code Doppler.
 * With fma() written out, every compiler rounds it alike. */
HOST_DEVICE uint64_t plan_doppler_index(const bank_plan *plan, uint64_t dwell, uint32_t period,
                                        uint32_t code_doppler) {
    const double on_time = (double)(dwell * plan->periods + period) * plan->period_samples;
    return (uint64_t)round(
        period > 0 && plan->code_dopplers.bins > 0
            ? fma((double)period, plan_period_offset(plan, code_doppler), on_time)
            : on_time);
}

/* The same at the lowest code Doppler, whose periods are the longest. */
HOST_DEVICE uint64_t plan_period_index(const bank_plan *plan, uint64_t dwell, uint32_t period) {
    return plan_doppler_index(plan, dwell, period, 0);
}

/* Lags leave the history by the frame that they start in, which splits each lag frame at this lag.
 * With `best`, the candidates are the best lag of each side that is not empty. */
HOST_DEVICE uint32_t plan_lag_frame_split(const bank_plan *plan) {
    return (plan->length - 1) % plan->frame;
}

HOST_DEVICE uint32_t plan_lag_frame_candidates(const bank_plan *plan) {
    return plan->best ? 2 : plan->frame;
}

HOST_DEVICE size_t lag_frame_first_candidate(const bank_plan *plan, lag_frame_summary lag_frame) {
    return (size_t)lag_frame.place * plan_lag_frame_candidates(plan);
}

/* The position of the first lag of one period of a run. */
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

/* The frequencies in each plane of scores, for at most `planes` planes or else one for each group.
 * No plane spans two groups. */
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

/* Lag frames are numbered [row][run][lag frame]. */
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
    const uint32_t from = start < 0 ? job->skew : 0;
    const uint32_t to = (uint32_t)min_u64(plan->frame, (uint64_t)(job->lags - start));
    const size_t place = (size_t)run * job->lags + (size_t)start;
    const job_lag_frame lag_frame = {run / job->runs, run % job->runs, from, to, start, place};
    return lag_frame;
}

#endif
