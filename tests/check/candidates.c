#include "tests/check/candidates.h"

#include "tests/check/check.h"
#include "tests/support/tolerance.h"

typedef struct {
    const bank_plan *plan;
    const search_job *job;
    const plain_run *exact;
    double loudest;
    size_t number;
    int64_t start; /* its lag 0, within the run */
    const candidate_cell *next, *end;
} lag_frame;

static double tolerance_at(const lag_frame *self, int64_t n) {
    const double quietest = self->exact->quietest[n];
    return score_tolerance(self->exact->highest[n], quietest > 0 ? self->loudest / quietest : 0);
}

static _Noreturn void refuse(const lag_frame *self, int64_t n, const char *fault) {
    const candidate_cell candidate =
        self->next < self->end ? *self->next : (candidate_cell){.score = NAN};
    check_fail(
        "%s: length %u, job at %lu, run %zu, lag %ld of %u scores %.9g; the candidate is %.9g at "
        "lag %ld, bin %u",
        fault, self->plan->length, self->job->first, self->number, n, self->job->lags,
        self->exact->highest[n], candidate.score, self->start + candidate.lag, candidate.bin);
}

/* In silence all frequencies tie, and the first wins. */
static void take_candidate(lag_frame *self, int64_t n) {
    const uint32_t bins = self->plan->grid.count, bin = self->next->bin;
    const double highest = self->exact->highest[n], allowed = tolerance_at(self, n);
    if (!check_within(self->next->score - highest, allowed))
        refuse(self, n, "a wrong score");
    if (bin >= (highest > 0 ? bins : 1) || self->exact->cells[n * bins + bin] < highest - allowed)
        refuse(self, n, "a wrong frequency");
    self->next++;
}

static void check_fixed_threshold(lag_frame *self, int64_t from, int64_t to) {
    for (int64_t n = from; n < to; n++) {
        const bool is_candidate = self->next < self->end && self->start + self->next->lag == n;
        if (is_candidate && self->next->score < self->job->fixed_threshold)
            refuse(self, n, "a candidate under the fixed threshold");
        if (is_candidate)
            take_candidate(self, n);
        else if (self->job->fixed_threshold == 0 ||
                 self->exact->highest[n] > self->job->fixed_threshold + tolerance_at(self, n))
            refuse(self, n, "a missing candidate");
    }
}

static void check_best(lag_frame *self, int64_t from, int64_t to) {
    if (from >= to)
        return;
    const double *s = self->exact->highest;
    int64_t best = from;
    for (int64_t n = from; n < to; n++)
        best = s[n] > s[best] ? n : best;
    const int64_t n = self->next < self->end ? self->start + self->next->lag : -1;
    if (n < from || n >= to || s[n] < s[best] - tolerance_at(self, best) ||
        (s[best] == 0 && n != best))
        refuse(self, best, "not the best lag");
    take_candidate(self, n);
}

static int64_t clamped(int64_t value, int64_t least, int64_t most) {
    return value < least ? least : value > most ? most : value;
}

void candidates_check(const bank_plan *plan, const search_job *job, const search_result *result,
                      size_t number, const plain_run *exact, double loudest) {
    size_t place = number * job_run_lag_frames(plan, job);
    for (int64_t start = -(int64_t)job->skew; start < job->lags; start += plan->frame, place++) {
        const uint32_t count = result->lag_frames[place].candidates;
        if (count > plan_lag_frame_candidates(plan))
            check_fail("lag frame %zu claims %u candidates", place, count);
        const candidate_cell *candidates =
            result->candidates + lag_frame_first_candidate(plan, result->lag_frames[place]);
        lag_frame self = {plan, job, exact, loudest, number, start, candidates, candidates + count};
        const int64_t from = clamped(start, 0, job->lags);
        const int64_t to = clamped(start + plan->frame, 0, job->lags);
        const int64_t split = clamped(start + (plan->length - 1) % plan->frame, from, to);
        if (plan->best) {
            check_best(&self, from, split);
            check_best(&self, split, to);
        } else if (job->wants_near_misses && count == 1 &&
                   result->lag_frames[number].is_near_miss &&
                   candidates->score < job->fixed_threshold) {
            check_best(&self, from, to);
        } else if (job->wants_near_misses && count == 0) {
            refuse(&self, from, "no nearest lag");
        } else {
            check_fixed_threshold(&self, from, to);
        }
        if (self.next != self.end)
            refuse(&self, from, "a candidate too many");
    }
}
