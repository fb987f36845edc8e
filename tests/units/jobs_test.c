/* Cutting a span into jobs. */
#include <criterion/criterion.h>

#include "plugin/search/jobs.h"

TestSuite(jobs, .timeout = 60);

enum { LENGTH = 37, FRAME = 16, ORIGIN = 5000 };

static bank bank_of(bank_member *member, double period_samples, uint32_t periods) {
    member->until = UINT64_MAX;
    return (bank){.plan = {.length = LENGTH,
                           .references = 1,
                           .frame = FRAME,
                           .periods = periods,
                           .period_samples = period_samples},
                  .members = member};
}

/* Cuts all that it can from a count, and returns the next. Every job but the last is full. */
static uint64_t cut_lags(const bank *of, const span *in, uint64_t next) {
    const job_limit limit = {.runs = 1, .lags = 4 * FRAME};
    bool full = true;
    for (search_job job; jobs_cut(of, (job_bounds){limit, UINT64_MAX}, in, next, &job);
         next = bank_count_after(of, &job)) {
        cr_assert(full && job.first == next && job.runs == 1 && job.lags > 0);
        cr_assert_eq(job.skew, (next + LENGTH - 1) % FRAME);
        cr_assert_leq(job.skew + job.lags, limit.lags);
        cr_assert_eq(job.begin, ORIGIN + max_u64(in->begin, of->from));
        cr_assert(job.end == ORIGIN + next + job.lags + LENGTH - 1 && job.fresh == job.end);
        full = job.skew + job.lags == limit.lags;
    }
    return next;
}

Test(jobs, take_each_lag_once_and_wait_for_whole_frames) {
    bank_member member = {0};
    const bank of = bank_of(&member, 0, 1);
    span in = {.origin = ORIGIN, .begin = 103, .end = 103 + LENGTH};
    cr_assert_eq(jobs_first(&of, &in), 103);
    cr_assert_eq(cut_lags(&of, &in, 103), 103);
    in.end = 500;
    cr_assert_eq(cut_lags(&of, &in, 103), 496 - LENGTH + 1);
    in.flush = true;
    cr_assert_eq(cut_lags(&of, &in, 496 - LENGTH + 1), 500 - LENGTH + 1);
    in = (span){.origin = ORIGIN, .begin = 103, .end = 501, .closed = true};
    cr_assert_eq(cut_lags(&of, &in, 500 - LENGTH + 1), 501 - LENGTH + 1);
    in.end = 103 + LENGTH - 1;
    cr_assert_eq(cut_lags(&of, &in, 103), 103);
}

Test(jobs, start_where_a_reference_was_added_and_stop_where_it_was_removed) {
    bank_member member = {0};
    bank of = bank_of(&member, 0, 1);
    const span in = {.origin = ORIGIN, .begin = 100, .end = 9000};
    of.from = 220; /* whose window ends on a frame's first sample */
    cr_assert_eq(jobs_first(&of, &in), 220);
    member.until = 220 + 4 * FRAME;
    cr_assert_eq(cut_lags(&of, &in, 220), 220 + 4 * FRAME);
    member.until++;
    cr_assert_eq(cut_lags(&of, &in, 220), 220 + 8 * FRAME);
}

/* Dwell d starts at round(301.2 d). Dwell 4's periods, of 101 lags, are at 1205, 1305 and 1406. */
Test(jobs, take_whole_dwells_counted_from_index_0) {
    bank_member member = {0};
    const bank of = bank_of(&member, 100.4, 3);
    const uint64_t end_of_4 = 1406 + 101 + LENGTH - 1;
    cr_assert_eq(jobs_first(&of, &(span){.begin = 0}), 0);
    cr_assert_eq(jobs_first(&of, &(span){.begin = 904}), 3);
    cr_assert_eq(jobs_first(&of, &(span){.begin = 905}), 4);
    cr_assert_eq(jobs_newest_dwell(&of.plan, end_of_4), 1205);
    cr_assert_eq(jobs_newest_dwell(&of.plan, end_of_4 - 1), 904);

    const job_bounds limit = {{.runs = 3, .lags = 101}, UINT64_MAX};
    span in = {.origin = ORIGIN, .end = end_of_4, .closed = true};
    search_job job;
    cr_assert(jobs_cut(&of, limit, &in, 0, &job) && job.runs == 3 && job.lags == 101);
    cr_assert(jobs_cut(&of, limit, &in, 3, &job) && job.runs == 2 && job.end == ORIGIN + end_of_4);
    in.end--;
    cr_assert_not(jobs_cut(&of, limit, &in, 4, &job));
}

/* It reads 512 + 4 * 8 - 1 samples ahead, and its stretch must have 6 * 1,536 first. */
Test(jobs, wait_for_what_whitening_reads_and_end_where_the_rule_changes) {
    bank_member member = {0};
    bank of = bank_of(&member, 0, 1);
    of.plan.whitening = (whitening_plan){.bins = 1024, .snapshot = 16};
    job_bounds bounds = {{.runs = 1, .lags = 1 << 20}, UINT64_MAX, true};
    span in = {.origin = ORIGIN, .begin = 100, .end = 100 + 9215, .flush = true};
    search_job job;
    cr_assert_not(jobs_cut(&of, bounds, &in, 100, &job));
    in.end++;
    cr_assert(jobs_cut(&of, bounds, &in, 100, &job));
    cr_assert(job.horizon == ORIGIN + in.end && job.end == job.horizon - 543);
    bounds.until = 150;
    cr_assert(jobs_cut(&of, bounds, &in, 100, &job));
    cr_assert(job.lags == 50 && job.horizon == ORIGIN + in.end);
    in = (span){.origin = ORIGIN, .begin = 100, .end = 160, .closed = true};
    cr_assert(jobs_cut(&of, bounds, &in, 100, &job));
    cr_assert(job.lags == 60 - LENGTH + 1 && job.end == ORIGIN + 160 && job.horizon == job.end);
}
