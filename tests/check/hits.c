#include "tests/check/hits.h"

#include "tests/check/check.h"
#include "tests/support/tolerance.h"

typedef struct {
    const bank_plan *plan;
    const search_job *job;
    const plain_run *exact;
    double loudest;
    size_t number;
    int64_t start; /* its lag 0, within the run */
    const search_hit *next, *end;
} tile;

static double tolerance_at(const tile *self, int64_t n) {
    const double quietest = self->exact->quietest[n];
    return score_tolerance(self->exact->highest[n], quietest > 0 ? self->loudest / quietest : 0);
}

static _Noreturn void refuse(const tile *self, int64_t n, const char *fault) {
    const search_hit hit = self->next < self->end ? *self->next : (search_hit){.score = NAN};
    check_fail("%s: length %u, job at %lu, run %zu, lag %ld of %u scores %.9g; the hit is %.9g at "
               "lag %ld, bin %u",
               fault, self->plan->length, self->job->first, self->number, n, self->job->lags,
               self->exact->highest[n], hit.score, self->start + hit.lag, hit.bin);
}

/* In silence all frequencies tie, and the first wins. */
static void take_hit(tile *self, int64_t n) {
    const uint32_t bins = self->plan->grid.count, bin = self->next->bin;
    const double highest = self->exact->highest[n], allowed = tolerance_at(self, n);
    if (!check_within(self->next->score - highest, allowed))
        refuse(self, n, "a wrong score");
    if (bin >= (highest > 0 ? bins : 1) || self->exact->cells[n * bins + bin] < highest - allowed)
        refuse(self, n, "a wrong frequency");
    self->next++;
}

static void check_gate(tile *self, int64_t from, int64_t to) {
    for (int64_t n = from; n < to; n++) {
        const bool is_hit = self->next < self->end && self->start + self->next->lag == n;
        if (is_hit && self->next->score < self->job->gate)
            refuse(self, n, "a hit under the gate");
        if (is_hit)
            take_hit(self, n);
        else if (self->job->gate == 0 ||
                 self->exact->highest[n] > self->job->gate + tolerance_at(self, n))
            refuse(self, n, "a missing hit");
    }
}

static void check_best(tile *self, int64_t from, int64_t to) {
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
    take_hit(self, n);
}

static int64_t clamped(int64_t value, int64_t least, int64_t most) {
    return value < least ? least : value > most ? most : value;
}

void hits_check(const bank_plan *plan, const search_job *job, const search_result *result,
                size_t number, const plain_run *exact, double loudest) {
    size_t place = number * job_run_tiles(plan, job);
    for (int64_t start = -(int64_t)job->skew; start < job->lags; start += plan->frame, place++) {
        const uint32_t count = result->tiles[place].hits;
        if (count > plan_tile_hits(plan))
            check_fail("tile %zu claims %u hits", place, count);
        const search_hit *hits = result->hits + tile_first_hit(plan, result->tiles[place]);
        tile self = {plan, job, exact, loudest, number, start, hits, hits + count};
        const int64_t from = clamped(start, 0, job->lags);
        const int64_t to = clamped(start + plan->frame, 0, job->lags);
        const int64_t split = clamped(start + (plan->length - 1) % plan->frame, from, to);
        if (plan->best) {
            check_best(&self, from, split);
            check_best(&self, split, to);
        } else if (job->wants_near_misses && count == 1 && result->tiles[number].is_near_miss &&
 hits->score < job->gate) {
            check_best(&self, from, to);
        } else if (job->wants_near_misses && count == 0) {
            refuse(&self, from, "no nearest lag");
        } else {
            check_gate(&self, from, to);
        }
        if (self.next != self.end)
            refuse(&self, from, "a hit too many");
    }
}
