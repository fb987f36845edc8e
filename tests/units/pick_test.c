/* Picking, on scores that are made up: few in kind, so that ties are common. */
#include <criterion/criterion.h>

#include "plugin/detect/pick.h"

TestSuite(pick, .timeout = 60);

enum { LAGS = 600, FRAME = 16, LENGTH = 21, FIRST = 1000 };

typedef struct {
    float scores[LAGS]; /* from lag FIRST on */
    bank_member member;
    bank bank;
    threshold first, second;
    bool found[LAGS];
    find_heap finds;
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
                                 .looks = 1},
                        .members = &self->member,
                        .spacing = spacing,
                        .contest = spacing};
    self->target = (pick_target){.finds = &self->finds, .thresholds = &self->first};
    cr_assert_eq(picker_make(&self->picker, &self->bank), PEAKTAG_OK);
    srand48(seed);
    for (size_t n = 0; n < LAGS; n++)
        self->scores[n] = (float)floor(8 * pow(drand48(), 6)) / 8;
}

static void bench_close(bench *self) {
    picker_free(&self->picker);
    free(self->finds.items);
}

/* Plays the back end for a job whose lags start at scores[from]. */
static void answer(bench *self, search_job job, size_t from) {
    static tile_summary tiles[LAGS / FRAME + 2];
    static search_hit hits[LAGS + 2 * FRAME];
    for (uint32_t i = 0; i < sizeof tiles / sizeof *tiles; i++)
        tiles[i] = (tile_summary){0, i};
    pick_gate(&self->picker, &self->target, &job);
    for (size_t n = 0; n < job.lags; n++) {
        const size_t tile = (job.skew + n) / FRAME;
        if (self->scores[from + n] >= job.gate)
            hits[tile * FRAME + tiles[tile].hits++] =
                (search_hit){.score = self->scores[from + n], .lag = (job.skew + n) % FRAME};
    }
    const search_result result = {.tiles = tiles, .hits = hits};
    cr_assert_eq(pick_job(&self->picker, &self->target, &job, &result), PEAKTAG_OK);
}

/* No find may come before a frontier that has been given out. */
static void take_finds(bench *self, uint64_t first, uint64_t frontier) {
    while (self->finds.count > 0) {
        const find next = finds_take(&self->finds);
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
        take_finds(self, FIRST, frontier);
        frontier = pick_frontier(&self->picker, &self->bank, job.first + job.lags);
        cr_assert_geq(frontier + self->bank.spacing - 1, job.first + job.lags, "it is held back");
    }
    cr_assert_eq(pick_rest(&self->picker, &self->target), PEAKTAG_OK);
    take_finds(self, FIRST, frontier);
}

static bool is_entered(const bench *self, size_t n) {
    const threshold *bar =
        self->first.next && FIRST + n >= self->second.from ? &self->second : &self->first;
    return self->scores[n] >= bar->score && FIRST + n < self->member.until;
}

static void expect_peaks(const bench *self, size_t lags) {
    const double period = self->bank.plan.period;
    size_t peaks = 0;
    for (size_t n = 0; n < lags; n++) {
        bool is_peak = is_entered(self, n);
        for (size_t m = 0; m < lags && is_peak; m++) {
            const double apart = fabs((double)m - (double)n);
            if (is_entered(self, m) &&
                (period > 0 ? fmin(apart, period - apart) : apart) < self->bank.spacing)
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
        own.first = (threshold){.next = &own.second, .score = i % 4 < 2 ? 0.25 : 0.75};
        own.second = (threshold){.from = FIRST + 200 + i, .score = 1 - own.first.score};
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
        plan->period = 40 + (double)(i % 4) / 2;
        plan->looks = 3;
        const search_job job = {.first = 50, .runs = 1, .lags = plan_dwell_lags(plan)};
        own.scores[i % 3] = own.scores[job.lags - 1 - i % 5] = 0.875F;
        answer(&own, job, 0);
        take_finds(&own, plan_look_index(plan, job.first, 0), 0);
        expect_peaks(&own, job.lags);
        bench_close(&own);
    }
}

/* A back end's score may be 1e-4 low, and the exact one is what must pass. */
Test(pick, the_gate_leaves_room_for_rounding_and_no_more) {
    bench own;
    bench_open(&own, 0, 1);
    search_job job = {.first = FIRST, .runs = 1, .lags = 1};
    pick_gate(&own.picker, &own.target, &job);
    const float gate = job.gate;
    cr_assert(gate < 0.3 * (1 - 1e-4) && gate > 0.3 * (1 - 1e-2), "the gate is %g", gate);
    own.target.traces.scores = own.scores;
    pick_gate(&own.picker, &own.target, &job);
    cr_assert_eq(job.gate, 0);
    bench_close(&own);
}
