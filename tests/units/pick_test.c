/* Picking, on scores that are made up: few in kind, so that ties are common. */
#include <criterion/criterion.h>

#include "plugin/detect/pick.h"

TestSuite(pick, .timeout = 60);

enum { LAGS = 600, FRAME = 16, LENGTH = 21, FIRST = 1000 };

typedef struct {
    float scores[LAGS]; /* from lag FIRST on */
    bank_member member;
    bank bank;
    threshold_setting first, second;
    bool found[LAGS];
    candidate_heap candidates;
    picker picker;
    pick_target target;
} bench;

static void bench_open(bench *self, long seed, uint32_t spacing) {
    *self = (bench){.member = {.variants = 1, .until = UINT64_MAX}, .first = {.score = 0.3}};
    self->bank = (bank){.plan = {.length = LENGTH,
                                 .references = 1,
                                 .channels = 1,
                                 .frame = FRAME,
                                 .grid = {.count = 1},
                                 .periods = 1},
                        .members = &self->member,
                        .spacing = spacing,
                        .pick_spacing = spacing};
    self->target = (pick_target){.candidates = &self->candidates, .thresholds = &self->first};
    cr_assert_eq(picker_make(&self->picker, &self->bank), PEAKTAG_OK);
    srand48(seed);
    for (size_t n = 0; n < LAGS; n++)
        self->scores[n] = (float)floor(8 * pow(drand48(), 6)) / 8;
}

static void bench_close(bench *self) {
    picker_free(&self->picker);
    candidates_free(&self->candidates);
}

/* Plays the back end for a job whose lags start at scores[from]. */
static void answer(bench *self, search_job job, size_t from) {
    static lag_frame_summary lag_frames[LAGS / FRAME + 2];
    static candidate_cell candidates[LAGS + 2 * FRAME];
    for (uint32_t i = 0; i < sizeof lag_frames / sizeof *lag_frames; i++)
        lag_frames[i] = (lag_frame_summary){0, i};
    pick_set_thresholds(&self->picker, &self->target, &job);
    for (size_t n = 0; n < job.lags; n++) {
        const size_t lag_frame = (job.skew + n) / FRAME;
        if (self->scores[from + n] >= job.fixed_threshold)
            candidates[lag_frame * FRAME + lag_frames[lag_frame].candidates++] =
                (candidate_cell){.score = self->scores[from + n], .lag = (job.skew + n) % FRAME};
    }
    const search_result result = {.lag_frames = lag_frames, .candidates = candidates};
    cr_assert_eq(pick_job(&self->picker, &self->target, &job, &result), PEAKTAG_OK);
}

/* No candidate may come before a frontier that has been given out. */
static void take_candidates(bench *self, uint64_t first, uint64_t frontier) {
    while (self->candidates.count > 0) {
        const candidate_peak next = candidates_take(&self->candidates);
        cr_assert(next.lag >= frontier && next.lag - first < LAGS &&
                  !self->found[next.lag - first]);
        cr_assert(next.index == next.lag && next.score == self->scores[next.lag - first]);
        self->found[next.lag - first] = true;
    }
}

static void pick_in_jobs(bench *self, size_t each) {
    uint64_t frontier = 0;
    for (size_t from = 0; from < LAGS; from += each) {
        const search_job job = {.first = FIRST + from,
                                .runs = 1,
                                .lags = (uint32_t)min_u64(each, LAGS - from),
                                .skew = (FIRST + from + LENGTH - 1) % FRAME};
        answer(self, job, from);
        take_candidates(self, FIRST, frontier);
        frontier = pick_frontier(&self->picker, &self->bank, job.first + job.lags);
        cr_assert_geq(frontier + self->bank.spacing - 1, job.first + job.lags, "it is held back");
    }
    cr_assert_eq(pick_rest(&self->picker, &self->target), PEAKTAG_OK);
    take_candidates(self, FIRST, frontier);
}

static bool is_entered(const bench *self, size_t n) {
    const threshold_setting *threshold =
        self->first.next && FIRST + n >= self->second.from ? &self->second : &self->first;
    return self->scores[n] >= threshold->score && FIRST + n < self->member.until;
}

static void expect_peaks(const bench *self, size_t lags) {
    const double period_samples = self->bank.plan.period_samples;
    size_t peaks = 0;
    for (size_t n = 0; n < lags; n++) {
        bool is_peak = is_entered(self, n);
        for (size_t m = 0; m < lags && is_peak; m++) {
            const double apart = fabs((double)m - (double)n);
            if (is_entered(self, m) && (period_samples > 0 ? fmin(apart, period_samples - apart)
                                                           : apart) < self->bank.spacing)
                is_peak =
                    m < n ? self->scores[m] < self->scores[n] : self->scores[m] <= self->scores[n];
        }
        if (self->found[n] != is_peak)
            cr_assert_fail("lag %zu is wrong at a spacing of %u", n, self->bank.spacing);
        peaks += is_peak;
    }
    cr_assert_gt(peaks, 0);
}

static const uint32_t SPACINGS[] = {1, 2, 3, 7, 16, 50, 1000};

Test(pick, peaks_do_not_depend_on_the_jobs_and_the_earlier_wins_a_tie) {
    const size_t jobs[] = {1, 5, FRAME, 77, LAGS};
    for (size_t i = 0; i < 35; i++) {
        bench own;
        bench_open(&own, (long)i, SPACINGS[i % 7]);
        pick_in_jobs(&own, jobs[i % 5]);
        expect_peaks(&own, LAGS);
        bench_close(&own);
    }
}

Test(pick, a_new_threshold_and_a_removal_hold_from_their_own_lags) {
    for (size_t i = 0; i < 28; i++) {
        bench own;
        bench_open(&own, (long)i, SPACINGS[i % 2]);
        own.first = (threshold_setting){.next = &own.second, .score = i % 4 < 2 ? 0.25 : 0.75};
        own.second = (threshold_setting){.from = FIRST + 200 + i, .score = 1 - own.first.score};
        own.member.until = FIRST + 400 + i;
        own.scores[199 + i] = own.scores[200 + i] = own.scores[399 + i] = 0.5F;
        own.scores[400 + i] = 1;
        pick_in_jobs(&own, 77);
        expect_peaks(&own, LAGS);
        bench_close(&own);
    }
}

Test(pick, spacing_wraps_round_a_dwell) {
    for (size_t i = 0; i < 140; i++) {
        bench own;
        bench_open(&own, (long)i, SPACINGS[i % 7]);
        bank_plan *plan = &own.bank.plan;
        plan->period_samples = 40 + (double)(i % 4) / 2;
        plan->periods = 3;
        const search_job job = {.first = 50, .runs = 1, .lags = plan_dwell_lags(plan)};
        own.scores[i % 3] = own.scores[job.lags - 1 - i % 5] = 0.875F;
        answer(&own, job, 0);
        take_candidates(&own, plan_period_index(plan, job.first, 0), 0);
        expect_peaks(&own, job.lags);
        bench_close(&own);
    }
}

/* A back end's score may be 1e-4 low, and the exact one is what must pass. */
Test(pick, the_fixed_threshold_leaves_room_for_rounding_and_no_more) {
    bench own;
    bench_open(&own, 0, 1);
    search_job job = {.first = FIRST, .runs = 1, .lags = 1};
    pick_set_thresholds(&own.picker, &own.target, &job);
    const float fixed_threshold = job.fixed_threshold;
    cr_assert(fixed_threshold < 0.3 * (1 - 1e-4) && fixed_threshold > 0.3 * (1 - 1e-2),
              "the fixed threshold is %g", fixed_threshold);
    own.target.traces.scores = own.scores;
    pick_set_thresholds(&own.picker, &own.target, &job);
    cr_assert_eq(job.fixed_threshold, 0);
    bench_close(&own);
}
