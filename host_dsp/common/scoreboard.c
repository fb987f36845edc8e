#include "host_dsp/common/scoreboard.h"

#include <float.h>
#include <string.h>

#include "host_dsp/math/samples.h"

enum { FRAMES_PER_TASK = 32 };

void scoreboard_lay_out(scoreboard *self, const host_bank *bank, uint32_t planes, arena *from) {
    const bank_plan *plan = bank->plan;
    const job_limit limit = bank->limits[bank->whitens];
    const size_t lag_frames = job_limit_lag_frames(plan, limit);
    const size_t scores = (size_t)planes * plan_rows(plan) * limit.runs * limit.lags;
    self->scores = arena_take(from, scores, sizeof *self->scores);
    self->bins = arena_take(from, scores, sizeof *self->bins);
    self->lag_frames = arena_take(from, lag_frames, sizeof *self->lag_frames);
    self->candidates =
        arena_take(from, lag_frames * plan_lag_frame_candidates(plan), sizeof *self->candidates);
    self->spare = arena_take(from, plan->staged_names ? scores / planes : 0, sizeof(float));
    self->thresholds =
        arena_take(from, bank->whitens ? lag_frames * plan->frame : 0, sizeof(float));
    self->has_whitened_block = arena_take(
        from, bank->whitens ? whitening_room_for(plan, limit).blocks * plan->channels : 0,
        sizeof(bool));
}

static float *scores_of(const scoreboard *self, job_lag_frame frame, uint32_t plane, uint32_t lag) {
    return self->scores + (plane * self->plane_size + frame.place + lag);
}

static void merge_planes(const scoreboard *self, size_t place, size_t count) {
    float *scores = self->scores + place;
    uint16_t *bins = self->bins + place;
    for (size_t other = self->plane_size; other < self->planes * self->plane_size;
         other += self->plane_size) {
        for (size_t i = 0; i < count; i++) {
            if (scores[other + i] > scores[i]) {
                scores[i] = scores[other + i];
                bins[i] = bins[other + i];
            }
        }
    }
}

VECTORISED static uint32_t count_passing(const float *scores, size_t count, float least) {
    uint32_t passing = 0;
#pragma omp simd reduction(+ : passing)
    for (size_t i = 0; i < count; i++)
        passing += scores[i] >= least;
    return passing;
}

static candidate_cell candidate_at(const scoreboard *self, size_t frame_place, uint32_t lag) {
    const size_t place = frame_place + lag;
    const uint16_t bin = self->plan->grid.count > 1 ? self->bins[place] : 0;
    return (candidate_cell){self->scores[place], (uint16_t)lag, bin};
}

static candidate_cell best_candidate(const scoreboard *self, size_t frame_place, uint32_t from,
                                     uint32_t to) {
    const float *scores = self->scores;
    uint32_t best = from;
    for (uint32_t lag = from + 1; lag < to; lag++)
        if (scores[frame_place + lag] > scores[frame_place + best])
            best = lag;
    return candidate_at(self, frame_place, best);
}

/* Returns whether the screen kept any of a lag frame. If so, zeroes the scores of the rest. */
static bool clear_screened_out(const scoreboard *self, job_lag_frame frame) {
    const uint32_t hop = self->hop;
    if (hop == 0)
        return true;
    const uint32_t first_segment = frame.run * segment_count(1, self->job->lags, hop);
    bool any = false;
    for (int clearing = 0; clearing <= any; clearing++) {
        for (uint32_t from = frame.from, to; from < frame.to; from = to) {
            const uint32_t lag = (uint32_t)(frame.start + from);
            const size_t strip = (first_segment + lag / hop) * plan_rows(self->plan) + frame.row;
            to = (uint32_t)min_u64(from + hop - lag % hop, frame.to);
            for (uint32_t plane = 0; plane < self->planes; plane++) {
                if (self->is_kept[strip * self->planes + plane])
                    any = true;
                else if (clearing)
                    memset(scores_of(self, frame, plane, from), 0, (to - from) * sizeof(float));
            }
        }
    }
    return any;
}

static void apply_fixed_threshold(const scoreboard *self, uint32_t number) {
    const bank_plan *plan = self->plan;
    const job_lag_frame frame = job_lag_frame_of(plan, self->job, number);
    const uint32_t from = frame.from, to = frame.to;
    self->lag_frames[number] = (lag_frame_summary){0, number};
    if (!clear_screened_out(self, frame))
        return;
    merge_planes(self, frame.place + from, to - from);
    candidate_cell *candidates =
        self->candidates + (size_t)number * plan_lag_frame_candidates(plan);
    uint32_t count = 0;
    if (plan->best) {
        const uint32_t split = (uint32_t)min_u64(max_u64(plan_lag_frame_split(plan), from), to);
        if (from < split)
            candidates[count++] = best_candidate(self, frame.place, from, split);
        if (split < to)
            candidates[count++] = best_candidate(self, frame.place, split, to);
    } else {
        const float *scores = self->scores, least = self->job->fixed_threshold;
        const uint32_t passing = count_passing(scores_of(self, frame, 0, from), to - from, least);
        for (uint32_t lag = from; count < passing; lag++)
            if (scores[frame.place + lag] >= least)
                candidates[count++] = candidate_at(self, frame.place, lag);
        if (count == 0 && self->job->wants_near_misses) {
            candidates[count++] = best_candidate(self, frame.place, from, to);
            self->lag_frames[number].is_near_miss = true;
        }
    }
    self->lag_frames[number].candidates = count;
}

/* A plane has one group, except that the user's stages leave one plane for all groups. */
static number_range groups_in(const scoreboard *self, uint32_t plane) {
    const uint32_t group_bins = self->plan->whitening.group_bins;
    const uint64_t end = min_u64((plane + 1ULL) * self->plane_bins, self->plan->grid.count);
    return (number_range){plane * self->plane_bins / group_bins,
                          (int64_t)divide_up(end, group_bins)};
}

/* Sets a lag frame's count of candidates to 0 if no score reaches the thresholds' lower bound. */
static void check_floor(const scoreboard *self, uint32_t number) {
    const job_lag_frame frame = job_lag_frame_of(self->plan, self->job, number);
    uint32_t reaching = 0;
    const bool any = clear_screened_out(self, frame);
    for (uint32_t plane = 0; any && plane < self->planes && reaching == 0; plane++) {
        const float least = self->job->wants_near_misses
                                ? 0
                                : cfar_floor(self->cfar, frame, groups_in(self, plane));
        reaching =
            count_passing(scores_of(self, frame, plane, frame.from), frame.to - frame.from, least);
    }
    self->lag_frames[number] = (lag_frame_summary){reaching, number};
    if (reaching > 0 && self->hop == 0)
        cfar_want(self->cfar, frame);
}

/* A lag frame's best passing cell at each lag where `thresholds` is not 0, and its nearest miss. */
typedef struct {
    candidate_cell *candidates;
    float *thresholds;
    candidate_cell nearest;
    step_threshold nearest_threshold;
} frame_candidates;

static void consider(frame_candidates *so_far, candidate_cell candidate, step_threshold threshold) {
    if (candidate.score >= threshold.least &&
        (so_far->thresholds[candidate.lag] == 0 ||
         candidate.score > so_far->candidates[candidate.lag].score)) {
        so_far->candidates[candidate.lag] = candidate;
        so_far->thresholds[candidate.lag] = threshold.cfar;
    }
    if (candidate.score * so_far->nearest_threshold.cfar > so_far->nearest.score * threshold.cfar) {
        so_far->nearest = candidate;
        so_far->nearest_threshold = threshold;
    }
}

/* The lowest score in a step that can be a candidate or a near miss. */
static float least_score_of(const scoreboard *self, job_lag_frame frame, number_range groups,
                            uint32_t step) {
    float least = self->job->wants_near_misses ? 0 : INFINITY;
    for (int64_t group = groups.first; group < groups.end; group++) {
        const step_threshold own =
            cfar_threshold_at(self->cfar, frame.row, frame.run, (uint32_t)group, step);
        least = smaller(own.least, least);
    }
    return larger(least, FLT_MIN);
}

static bool reaches_a_threshold(const scoreboard *self, job_lag_frame frame) {
    const number_range steps = lag_frame_steps(self->cfar, frame);
    for (uint32_t plane = 0; plane < self->planes; plane++) {
        const number_range groups = groups_in(self, plane);
        float lowest = INFINITY;
        for (uint32_t step = (uint32_t)steps.first; step < steps.end; step++)
            lowest = smaller(least_score_of(self, frame, groups, step), lowest);
        if (count_passing(scores_of(self, frame, plane, frame.from), frame.to - frame.from, lowest))
            return true;
    }
    return false;
}

static void threshold_plane(const scoreboard *self, job_lag_frame frame, uint32_t plane,
                            frame_candidates *so_far) {
    const bank_plan *plan = self->plan;
    const size_t place = plane * self->plane_size + frame.place;
    const float *scores = self->scores;
    const number_range groups = groups_in(self, plane);
    const int64_t first = job_period_index(plan, self->job, frame.run, 0) + frame.start;
    uint32_t step = step_of(plan, self->job, frame.run, frame.start + frame.from);
    for (uint32_t from = frame.from, to; from < frame.to; step++, from = to) {
        to = (uint32_t)min_i64(((first + from) | (step_lags(&plan->whitening) - 1)) + 1 - first,
                               frame.to);
        const float least = least_score_of(self, frame, groups, step);
        for (uint32_t lag = from; lag < to; lag++) {
            if (scores[place + lag] < least)
                continue;
            const candidate_cell candidate = candidate_at(self, place, lag);
            consider(so_far, candidate,
                     cfar_threshold_at(self->cfar, frame.row, frame.run,
                                       candidate.bin / plan->whitening.group_bins, step));
        }
    }
}

static void apply_cfar(const scoreboard *self, uint32_t number) {
    const bank_plan *plan = self->plan;
    if (self->lag_frames[number].candidates == 0)
        return;
    const job_lag_frame frame = job_lag_frame_of(plan, self->job, number);
    self->lag_frames[number].candidates = 0;
    if (!reaches_a_threshold(self, frame))
        return;
    frame_candidates all = {self->candidates + (size_t)number * plan->frame,
                            self->thresholds + (size_t)number * plan->frame,
                            .nearest_threshold = {1, 1}};
    memset(all.thresholds, 0, frame.to * sizeof *all.thresholds);
    for (uint32_t plane = 0; plane < self->planes; plane++)
        threshold_plane(self, frame, plane, &all);
    uint32_t count = 0;
    for (uint32_t lag = frame.from; lag < frame.to; lag++) {
        if (all.thresholds[lag] != 0) {
            all.candidates[count] = all.candidates[lag];
            all.thresholds[count++] = all.thresholds[lag];
        }
    }
    if (count == 0 && self->job->wants_near_misses && all.nearest.score > 0) {
        all.candidates[count] = all.nearest;
        all.thresholds[count++] = all.nearest_threshold.cfar;
        self->lag_frames[number].is_near_miss = true;
    }
    self->lag_frames[number].candidates = count;
}

/* Marks the filtered blocks that the core needs: those under candidates, or with returns_all, all.
 */
static void choose_whitened_blocks(const scoreboard *self, const whitener *from) {
    const bank_plan *plan = self->plan;
    for (size_t place = 0; place < range_count(from->extent.blocks) * plan->channels; place++)
        self->has_whitened_block[place] =
            plan->whitening.returns_all && from->samples.is_changed[place];
    for (uint32_t number = 0; number < job_lag_frames(plan, self->job); number++) {
        const size_t first = (size_t)number * plan->frame,
                     count = self->lag_frames[number].candidates;
        if (count == 0 || self->lag_frames[number].is_near_miss)
            continue;
        const job_lag_frame frame = job_lag_frame_of(plan, self->job, number);
        const number_range blocks =
            blocks_under_lags(plan, self->job, frame, self->candidates[first].lag,
                              self->candidates[first + count - 1].lag);
        for (int64_t block = blocks.first; block < blocks.end; block++) {
            const size_t place = (size_t)(block - from->extent.blocks.first) * plan->channels +
                                 frame.row / plan->references;
            self->has_whitened_block[place] = from->samples.is_changed[place];
        }
    }
}

static void visit_lag_frames(void *context, size_t task, uint32_t worker) {
    (void)worker;
    const scoreboard *self = context;
    const size_t end = min_u64((task + 1) * FRAMES_PER_TASK, job_lag_frames(self->plan, self->job));
    for (size_t number = task * FRAMES_PER_TASK; number < end; number++)
        self->on_lag_frame(self, (uint32_t)number);
}

/* Checking a score costs about 1/16 as much as transforming a sample, or 1/4 with CFAR. */
static void run_on_lag_frames(scoreboard *self, thread_pool *pool,
                              void (*on_lag_frame)(const scoreboard *self, uint32_t number)) {
    self->on_lag_frame = on_lag_frame;
    pool_run(pool, visit_lag_frames, self,
             divide_up(job_lag_frames(self->plan, self->job), FRAMES_PER_TASK),
             self->plane_size * self->planes / (self->job->is_cfar ? 4 : 16));
}

int scoreboard_report(scoreboard *self, host_bank *bank, uint32_t plane_bins) {
    const bank_plan *plan = bank->plan;
    const search_job *job = bank->job;
    const backend_host *host = bank->backend->host;
    self->plan = plan;
    self->job = job;
    self->cfar = &bank->cfar;
    self->planes = (uint32_t)divide_up(plan->grid.count, plane_bins);
    self->plane_bins = plane_bins;
    self->plane_size = (size_t)plan_rows(plan) * job->runs * job->lags;
    if (plan->staged_names) {
        merge_planes(self, 0, self->plane_size);
        self->planes = 1;
        self->plane_bins = plan->grid.count;
        if (host_stages_score(host, plan, job, self->scores, self->spare) < 0)
            return PEAKTAG_ERROR_BACKEND;
    }
    if (bank->whitens) {
        if (self->hop == 0)
            cfar_begin(self->cfar, false);
        run_on_lag_frames(self, host->pool, check_floor);
        if (self->hop == 0)
            cfar_measure(self->cfar);
        run_on_lag_frames(self, host->pool, apply_cfar);
        choose_whitened_blocks(self, &bank->whitener);
    } else {
        run_on_lag_frames(self, host->pool, apply_fixed_threshold);
    }
    const uint64_t non_finite =
        bank->may_have_non_finite
            ? samples_count_non_finite(&bank->backend->rings.searched, job->fresh, job->end)
            : 0;
    bank->result = (search_result){.lag_frames = self->lag_frames,
                                   .candidates = self->candidates,
                                   .non_finite = non_finite,
                                   .thresholds = self->thresholds,
                                   .has_whitened_block = self->has_whitened_block,
                                   .hides_copies = bank->whitener.hides_copies,
                                   .gains = bank->whitener.gains,
                                   .whitened = bank->whitener.samples.own,
                                   .whitened_shift = bank->whitener.samples.shift};
    return PEAKTAG_OK;
}
