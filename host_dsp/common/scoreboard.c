#include "host_dsp/common/scoreboard.h"

#include <float.h>
#include <string.h>

#include "host_dsp/pool.h"

enum { LAG_FRAMES_PER_TASK = 32 };

typedef struct reduction {
    scoreboard *board;
    cfar_estimator *cfar; /* NULL unless the job is weighed */
    const bank_plan *plan;
    const search_job *job;
    uint32_t planes, plane_bins;
    size_t plane_size;
    void (*on_lag_frame)(const struct reduction *work, uint32_t number);
} reduction;

void scoreboard_lay_out(scoreboard *board, const host_bank *bank, uint32_t planes, arena *from) {
    const bank_plan *plan = bank->plan;
    const job_limit limit = host_bank_limit(bank);
    const size_t lag_frames = job_limit_lag_frames(plan, limit);
    const size_t scores = (size_t)planes * plan_rows(plan) * limit.runs * limit.lags;
    board->scores = arena_take(from, scores, sizeof *board->scores);
    board->bins = arena_take(from, scores, sizeof *board->bins);
    board->lag_frames = arena_take(from, lag_frames, sizeof *board->lag_frames);
    board->candidates =
        arena_take(from, lag_frames * plan_lag_frame_candidates(plan), sizeof *board->candidates);
    board->spare = arena_take(from, plan->staged_names ? scores / planes : 0, sizeof(float));
    board->thresholds =
        arena_take(from, bank->whitens ? lag_frames * plan->frame : 0, sizeof(float));
    board->has_whitened_block = arena_take(
        from, bank->whitens ? whitening_room_for(plan, limit).blocks * plan->channels : 0,
        sizeof(bool));
}

static void merge_planes(const reduction *work, size_t place, size_t count) {
    float *scores = work->board->scores + place;
    uint16_t *bins = work->board->bins + place;
    for (size_t other = work->plane_size; other < work->planes * work->plane_size;
         other += work->plane_size) {
        for (size_t i = 0; i < count; i++) {
            if (scores[other + i] > scores[i]) {
                scores[i] = scores[other + i];
                bins[i] = bins[other + i];
            }
        }
    }
}

VECTORISED static uint32_t count_passing(const float *scores, size_t count, float fixed_threshold) {
    uint32_t passing = 0;
#pragma omp simd reduction(+ : passing)
    for (size_t i = 0; i < count; i++)
        passing += scores[i] >= fixed_threshold;
    return passing;
}

static candidate_cell candidate_at(const reduction *work, size_t lag_frame_place, uint32_t lag) {
    const size_t place = lag_frame_place + lag;
    const uint16_t bin = work->plan->grid.count > 1 ? work->board->bins[place] : 0;
    return (candidate_cell){work->board->scores[place], (uint16_t)lag, bin};
}

static candidate_cell best_candidate(const reduction *work, size_t lag_frame_place, uint32_t from,
                                     uint32_t to) {
    const float *scores = work->board->scores;
    uint32_t best = from;
    for (uint32_t lag = from + 1; lag < to; lag++)
        if (scores[lag_frame_place + lag] > scores[lag_frame_place + best])
            best = lag;
    return candidate_at(work, lag_frame_place, best);
}

/* The number of the strip that holds one of a tile's lags. */
static uint32_t strip_under(const bank_plan *plan, const search_job *job, uint32_t hop,
                            job_lag_frame lag_frame, uint32_t lag) {
    const uint32_t segment = (uint32_t)(lag_frame.start + lag) / hop;
    return (lag_frame.run * segment_count(1, job->lags, hop) + segment) * plan_rows(plan) +
           lag_frame.row;
}

/* The first of a tile's lags that is in a later strip than this one; or the tile's end. */
static uint32_t strip_end(uint32_t hop, job_lag_frame lag_frame, uint32_t lag) {
    return (uint32_t)min_u64(lag + hop - (uint32_t)(lag_frame.start + lag) % hop, lag_frame.to);
}

/* Whether the screen kept any of a tile. If so, the scores that it did not keep become 0. */
static bool fill_in_lag_frame(const reduction *work, job_lag_frame lag_frame) {
    const scoreboard *board = work->board;
    bool any = board->hop == 0;
    for (int clearing = 0; board->hop > 0 && clearing <= any; clearing++) {
        for (uint32_t from = lag_frame.from, to; from < lag_frame.to; from = to) {
            to = strip_end(board->hop, lag_frame, from);
            const size_t strip = strip_under(work->plan, work->job, board->hop, lag_frame, from);
            for (uint32_t plane = 0; plane < work->planes; plane++) {
                if (board->is_kept[strip * work->planes + plane])
                    any = true;
                else if (clearing)
                    memset(board->scores + (plane * work->plane_size + lag_frame.place + from), 0,
                           (to - from) * sizeof(float));
            }
        }
    }
    return any;
}

static void apply_fixed_threshold(const reduction *work, uint32_t number) {
    const bank_plan *plan = work->plan;
    const job_lag_frame lag_frame = job_lag_frame_of(plan, work->job, number);
    const uint32_t from = lag_frame.from, to = lag_frame.to;
    work->board->lag_frames[number] = (lag_frame_summary){0, number};
    if (!fill_in_lag_frame(work, lag_frame))
        return;
    merge_planes(work, lag_frame.place + from, to - from);
    candidate_cell *candidates =
        work->board->candidates + (size_t)number * plan_lag_frame_candidates(plan);
    uint32_t count = 0;
    if (plan->best) {
        const uint32_t split = (uint32_t)min_u64(max_u64(plan_lag_frame_split(plan), from), to);
        if (from < split)
            candidates[count++] = best_candidate(work, lag_frame.place, from, split);
        if (split < to)
            candidates[count++] = best_candidate(work, lag_frame.place, split, to);
    } else {
        const float *scores = work->board->scores, fixed_threshold = work->job->fixed_threshold;
        const uint32_t passing =
            count_passing(scores + (lag_frame.place + from), to - from, fixed_threshold);
        for (uint32_t lag = from; count < passing; lag++)
            if (scores[lag_frame.place + lag] >= fixed_threshold)
                candidates[count++] = candidate_at(work, lag_frame.place, lag);
        if (count == 0 && work->job->wants_near_misses) {
            candidates[count++] = best_candidate(work, lag_frame.place, from, to);
            work->board->lag_frames[number].is_near_miss = true;
        }
    }
    work->board->lag_frames[number].candidates = count;
}

/* A plane has one group, but for the one that the user's stages leave. */
static number_range groups_in(const reduction *work, uint32_t plane) {
    const uint32_t group_bins = work->plan->whitening.group_bins;
    const uint64_t end = min_u64((plane + 1ULL) * work->plane_bins, work->plan->grid.count);
    return (number_range){plane * work->plane_bins / group_bins,
                          (int64_t)divide_up(end, group_bins)};
}

/* No lag of a plane that scores under this is a hit. */
static float floor_of(const reduction *work, job_lag_frame lag_frame, uint32_t plane) {
    return work->job->wants_near_misses ? 0
                                        : cfar_floor(work->cfar, lag_frame, groups_in(work, plane));
}

/* Leaves the tile's count of hits at 0 if it can have none. */
static void check_floor(const reduction *work, uint32_t number) {
    const job_lag_frame lag_frame = job_lag_frame_of(work->plan, work->job, number);
    const float *scores = work->board->scores + (lag_frame.place + lag_frame.from);
    uint32_t reaching = 0;
    const bool any = fill_in_lag_frame(work, lag_frame);
    for (uint32_t plane = 0; any && plane < work->planes && reaching == 0; plane++)
        reaching = count_passing(scores + plane * work->plane_size, lag_frame.to - lag_frame.from,
                                 floor_of(work, lag_frame, plane));
    work->board->lag_frames[number] = (lag_frame_summary){reaching, number};
    if (reaching > 0 && work->board->hop == 0)
        cfar_want(work->cfar, lag_frame);
}

/* A tile's best passing score at each lag, where `thresholds` is not 0; and its nearest miss. */
typedef struct {
    candidate_cell *candidates;
    float *thresholds;
    candidate_cell nearest;
    step_threshold nearest_threshold;
} lag_frame_verdicts;

static void consider(lag_frame_verdicts *so_far, candidate_cell candidate,
                     step_threshold threshold) {
    if (candidate.score >= threshold.least &&
        (so_far->thresholds[candidate.lag] == 0 ||
         candidate.score > so_far->candidates[candidate.lag].score)) {
        so_far->candidates[candidate.lag] = candidate;
        so_far->thresholds[candidate.lag] = threshold.firm;
    }
    if (candidate.score * so_far->nearest_threshold.firm > so_far->nearest.score * threshold.firm) {
        so_far->nearest = candidate;
        so_far->nearest_threshold = threshold;
    }
}

/* No lag of a step that scores under this is of any interest. */
static float least_score_of(const reduction *work, job_lag_frame lag_frame, number_range groups,
                            uint32_t step) {
    float fixed_threshold = work->job->wants_near_misses ? 0 : INFINITY;
    for (int64_t group = groups.first; group < groups.end; group++)
        fixed_threshold = smaller(
            cfar_threshold_at(work->cfar, lag_frame.row, lag_frame.run, (uint32_t)group, step)
                .least,
            fixed_threshold);
    return larger(fixed_threshold, FLT_MIN);
}

static bool reaches_a_threshold(const reduction *work, job_lag_frame lag_frame) {
    const uint32_t first = step_of(work->plan, work->job, lag_frame.run,
                                   lag_frame.start + lag_frame.from),
                   last = step_of(work->plan, work->job, lag_frame.run,
                                  lag_frame.start + lag_frame.to - 1);
    for (uint32_t plane = 0; plane < work->planes; plane++) {
        const number_range groups = groups_in(work, plane);
        float lowest = INFINITY;
        for (uint32_t step = first; step <= last; step++)
            lowest = smaller(least_score_of(work, lag_frame, groups, step), lowest);
        if (count_passing(work->board->scores +
                              (plane * work->plane_size + lag_frame.place + lag_frame.from),
                          lag_frame.to - lag_frame.from, lowest) > 0)
            return true;
    }
    return false;
}

static void threshold_plane(const reduction *work, job_lag_frame lag_frame, uint32_t plane,
                            lag_frame_verdicts *so_far) {
    const bank_plan *plan = work->plan;
    const size_t place = plane * work->plane_size + lag_frame.place;
    const float *scores = work->board->scores;
    const number_range groups = groups_in(work, plane);
    const int64_t first = job_period_index(plan, work->job, lag_frame.run, 0) + lag_frame.start;
    uint32_t step = step_of(plan, work->job, lag_frame.run, lag_frame.start + lag_frame.from);
    for (uint32_t from = lag_frame.from, to; from < lag_frame.to; step++, from = to) {
        to = (uint32_t)min_i64(((first + from) | (step_lags(&plan->whitening) - 1)) + 1 - first,
                               lag_frame.to);
        const float fixed_threshold = least_score_of(work, lag_frame, groups, step);
        for (uint32_t lag = from; lag < to; lag++) {
            if (scores[place + lag] < fixed_threshold)
                continue;
            const candidate_cell candidate = candidate_at(work, place, lag);
            consider(so_far, candidate,
                     cfar_threshold_at(work->cfar, lag_frame.row, lag_frame.run,
                                       candidate.bin / plan->whitening.group_bins, step));
        }
    }
}

static void apply_cfar(const reduction *work, uint32_t number) {
    const bank_plan *plan = work->plan;
    if (work->board->lag_frames[number].candidates == 0)
        return;
    const job_lag_frame lag_frame = job_lag_frame_of(plan, work->job, number);
    work->board->lag_frames[number].candidates = 0;
    if (!reaches_a_threshold(work, lag_frame))
        return;
    lag_frame_verdicts all = {work->board->candidates + (size_t)number * plan->frame,
                              work->board->thresholds + (size_t)number * plan->frame,
                              .nearest_threshold = {1, 1}};
    memset(all.thresholds, 0, lag_frame.to * sizeof *all.thresholds);
    for (uint32_t plane = 0; plane < work->planes; plane++)
        threshold_plane(work, lag_frame, plane, &all);
    uint32_t count = 0;
    for (uint32_t lag = lag_frame.from; lag < lag_frame.to; lag++) {
        if (all.thresholds[lag] != 0) {
            all.candidates[count] = all.candidates[lag];
            all.thresholds[count++] = all.thresholds[lag];
        }
    }
    if (count == 0 && work->job->wants_near_misses && all.nearest.score > 0) {
        all.candidates[count] = all.nearest;
        all.thresholds[count++] = all.nearest_threshold.firm;
        work->board->lag_frames[number].is_near_miss = true;
    }
    work->board->lag_frames[number].candidates = count;
}

static void choose_whitened_blocks(const reduction *work, const whitener *from) {
    const bank_plan *plan = work->plan;
    const scoreboard *board = work->board;
    for (size_t place = 0; place < range_count(from->extent.blocks) * plan->channels; place++)
        board->has_whitened_block[place] = plan->whitening.keeps_all && from->samples.is_cut[place];
    for (uint32_t number = 0; number < job_lag_frames(plan, work->job); number++) {
        const size_t first = (size_t)number * plan->frame,
                     count = board->lag_frames[number].candidates;
        if (count == 0 || board->lag_frames[number].is_near_miss)
            continue;
        const job_lag_frame lag_frame = job_lag_frame_of(plan, work->job, number);
        const number_range blocks =
            blocks_under_lags(plan, work->job, lag_frame, board->candidates[first].lag,
                              board->candidates[first + count - 1].lag);
        for (int64_t block = blocks.first; block < blocks.end; block++) {
            const size_t place = (size_t)(block - from->extent.blocks.first) * plan->channels +
                                 lag_frame.row / plan->references;
            board->has_whitened_block[place] = from->samples.is_cut[place];
        }
    }
}

static void visit_lag_frames(void *context, size_t task, uint32_t worker) {
    (void)worker;
    const reduction *work = context;
    const size_t first = task * LAG_FRAMES_PER_TASK,
                 lag_frames = job_lag_frames(work->plan, work->job);
    for (size_t number = first; number < min_u64(first + LAG_FRAMES_PER_TASK, lag_frames); number++)
        work->on_lag_frame(work, (uint32_t)number);
}

/* Looking at a score is about a sixteenth of the work of transforming a sample, or with its bars a
 * quarter. */
static void run_on_lag_frames(thread_pool *pool, reduction work,
                              void (*on_lag_frame)(const reduction *work, uint32_t number)) {
    work.on_lag_frame = on_lag_frame;
    pool_run(pool, visit_lag_frames, &work,
             divide_up(job_lag_frames(work.plan, work.job), LAG_FRAMES_PER_TASK),
             work.plane_size * work.planes / (work.cfar ? 4 : 16));
}

int scoreboard_report(scoreboard *board, host_bank *bank, uint32_t plane_bins) {
    const bank_plan *plan = bank->plan;
    const search_job *job = bank->job;
    const backend_host *host = bank->backend->host;
    reduction work = {board,
                      bank->whitens ? &bank->cfar : NULL,
                      plan,
                      job,
                      (uint32_t)divide_up(plan->grid.count, plane_bins),
                      plane_bins,
                      (size_t)plan_rows(plan) * job->runs * job->lags};
    if (plan->staged_names) {
        merge_planes(&work, 0, work.plane_size);
        work.planes = 1;
        work.plane_bins = plan->grid.count;
        if (host_stages_score(host, plan, job, board->scores, board->spare) < 0)
            return PEAKTAG_ERROR_BACKEND;
    }
    if (bank->whitens) {
        if (board->hop == 0)
            cfar_begin(work.cfar, false);
        run_on_lag_frames(host->pool, work, check_floor);
        if (board->hop == 0)
            cfar_measure(work.cfar);
        run_on_lag_frames(host->pool, work, apply_cfar);
        choose_whitened_blocks(&work, &bank->whitener);
    } else {
        run_on_lag_frames(host->pool, work, apply_fixed_threshold);
    }
    bank->result = (search_result){.lag_frames = board->lag_frames,
                                   .candidates = board->candidates,
                                   .non_finite = host_bank_count_non_finite(bank),
                                   .thresholds = board->thresholds,
                                   .has_whitened_block = board->has_whitened_block,
                                   .gains = bank->whitener.gains,
                                   .whitened = bank->whitener.samples.own,
                                   .whitened_shift = bank->whitener.samples.shift};
    return PEAKTAG_OK;
}
