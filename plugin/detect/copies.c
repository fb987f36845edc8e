#include "plugin/detect/copies.h"

#include "plugin/growing.h"
#include "rules/noise_ratio.h"

bool copies_may_be_hidden(const bank_plan *plan, const search_job *job,
                          const search_result *result) {
    return job->is_cfar && copies_are_possible(plan) &&
           memchr(result->hides_copies, true,
                  range_count(job_extent_of(plan, job).blocks) * plan->channels);
}

static int in_order(const void *a, const void *b) {
    const copy_cell *one = a, *other = b;
    if (one->row != other->row)
        return one->row < other->row ? -1 : 1;
    if (one->found.lag != other->found.lag)
        return one->found.lag < other->found.lag ? -1 : 1;
    return (one->found.score < other->found.score) - (one->found.score > other->found.score);
}

/* A steady carrier scores the reference's own share in one line, at every lag. This is COPY_SCORE
 * of the way from there to a clean copy. */
static double major_score(const bank *of, uint32_t row) {
    const double modulated =
        share_beside_line(bank_member_of(of, row)->traits.spectrum.exact_freedom, false);
    return (1 - (1 - COPY_SCORE) * modulated) * of->plan.whitening.copy_score / COPY_SCORE;
}

static int take_lag_frame(copy_list *self, const bank *of, const search_job *job,
                          const search_result *result, uint32_t number) {
    const bank_plan *plan = &of->plan;
    const job_lag_frame frame = job_lag_frame_of(plan, job, number);
    const float least = copies_least_score(plan, job->statistic);
    const double major = major_score(of, frame.row);
    uint32_t row = frame.row;
    while (bank_member_of(of, row)->variants == 0)
        row--;
    const lag_frame_summary summary = result->lag_frames[number];
    const candidate_cell *cells = result->candidates + lag_frame_first_candidate(plan, summary);
    for (uint32_t i = 0; i < summary.candidates; i++) {
        if (cells[i].score < least)
            continue;
        const uint64_t lag = job->first + (uint64_t)(frame.start + cells[i].lag);
        const candidate_lag found = {.lag = lag,
                                     .place = (int64_t)lag,
                                     .score = cells[i].score,
                                     .statistic = job->statistic,
                                     .bin = cells[i].bin,
                                     .variant = (uint8_t)(frame.row - row),
                                     .is_cfar = true,
                                     .is_unwhitened = true,
                                     .is_minor = cells[i].score < major};
        TRY(RESERVE(self, self->count + 1));
        self->items[self->count++] = (copy_cell){row, found};
    }
    return PEAKTAG_OK;
}

/* A result is in order already, but for the rows of variants. */
int copies_take(copy_list *self, const bank *of, const search_job *job,
                const search_result *result) {
    const uint32_t count = copies_are_possible(&of->plan) ? job_lag_frames(&of->plan, job) : 0;
    self->count = 0;
    for (uint32_t number = 0; number < count; number++)
        if (result->lag_frames[number].candidates > 0)
            TRY(take_lag_frame(self, of, job, result, number));
    for (size_t i = 1; i < self->count; i++) {
        if (in_order(&self->items[i - 1], &self->items[i]) > 0) {
            qsort(self->items, self->count, sizeof *self->items, in_order);
            break;
        }
    }
    return PEAKTAG_OK;
}

void copies_keep_hidden(copy_list *self, const bank_plan *plan, const search_job *job,
                        const search_result *result) {
    const job_extent extent = job_extent_of(plan, job);
    size_t kept = 0;
    for (size_t i = 0; i < self->count; i++) {
        const size_t block = step_block(plan, &extent, (int64_t)self->items[i].found.lag);
        if (result->hides_copies[block * plan->channels + self->items[i].row / plan->references])
            self->items[kept++] = self->items[i];
    }
    self->count = kept;
}
