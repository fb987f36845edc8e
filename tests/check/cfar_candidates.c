#include "tests/check/cfar_candidates.h"

#include "host_dsp/math/samples.h"
#include "tests/check/check.h"

/* The relative tolerance of a CFAR threshold, a gain or a whitened sample. A gain's error is up to
 * 12 times that of the quiet level, which is found to 3e-5. */
#define CLOSE 2e-3

typedef struct {
    const plain_channel *channel;
    const search_job *job;
    const plain_run *exact;
    job_lag_frame lag_frame;
} lag_frame_rig;

static step_threshold threshold_at(const lag_frame_rig *self, uint32_t lag, uint32_t bin) {
    const bank_plan *plan = self->channel->plan;
    return plain_threshold(
        self->channel, self->job, self->lag_frame.run, (uint32_t)(self->lag_frame.start + lag),
        self->lag_frame.row % plan->references, bin / plan->whitening.group_bins);
}

static double score_at(const lag_frame_rig *self, uint32_t lag, uint32_t bin) {
    return self->exact
        ->cells[(size_t)(self->lag_frame.start + lag) * self->channel->plan->grid.count + bin];
}

/* The highest score of a lag that surely passes its threshold, or 0. Also raises `nearness`, the
 * lag frame's highest score / threshold. */
static double surely_passing(const lag_frame_rig *self, uint32_t lag, double *nearness) {
    const bank_plan *plan = self->channel->plan;
    double highest = 0;
    step_threshold threshold = {0};
    for (uint32_t bin = 0; bin < plan->grid.count; bin++) {
        threshold =
            bin % plan->whitening.group_bins == 0 ? threshold_at(self, lag, bin) : threshold;
        const double score = score_at(self, lag, bin);
        highest = score > threshold.least * (1 + CLOSE) ? fmax(highest, score) : highest;
        *nearness = fmax(*nearness, score / threshold.cfar);
    }
    return highest;
}

static void check_candidate(const lag_frame_rig *self, candidate_cell candidate, float cfar,
                            bool is_near_miss, double least) {
    const double score = score_at(self, candidate.lag, candidate.bin);
    const step_threshold threshold = threshold_at(self, candidate.lag, candidate.bin);
    if (!check_within(candidate.score - score, CLOSE * score) || score < least * (1 - CLOSE) ||
        !check_within(cfar - threshold.cfar, CLOSE * threshold.cfar) ||
        (is_near_miss ? !self->job->wants_near_misses : score < threshold.least * (1 - CLOSE)))
        check_fail("row %u, lag %ld, bin %u: a candidate of %g over %g, where %g is over %g and "
                   "the best is %g",
                   self->lag_frame.row, self->lag_frame.start + candidate.lag, candidate.bin,
                   candidate.score, cfar, score, threshold.cfar, least);
}

static void check_whitened_block(const lag_frame_rig *self, const search_result *result,
                                 int64_t block) {
    const plain_channel *plain = self->channel;
    const bank_plan *plan = plain->plan;
    const job_extent extent = job_extent_of(plan, self->job);
    const uint32_t channel = self->lag_frame.row / plan->references, bins = plan->whitening.bins;
    const size_t place = (size_t)(block - extent.blocks.first) * plan->channels + channel;
    const size_t number = (size_t)(block - plain->extent.blocks.first);
    const number_range part = block_part(&plan->whitening, &extent, block);
    const double complex *exact = plain->whitened + (part.first - plain->samples.first);
    bool is_changed = plain->is_cut[number];
    for (size_t n = 0; n < range_count(part); n++)
        is_changed |= exact[n] != plain->input[exact - plain->whitened + (ptrdiff_t)n];
    if (result->has_whitened_block[place] != is_changed)
        check_fail("block %zu comes back only if it is filtered or blanked, which it is%s", number,
                   is_changed ? "" : " not");
    if (!is_changed)
        return;
    for (size_t k = 0; k < bins; k++)
        if (!check_within(result->gains[place * bins + k] - plain->gains[number * bins + k], CLOSE))
            check_fail("block %zu, bin %zu has a gain of %g, not %g", number, k,
                       result->gains[place * bins + k], plain->gains[number * bins + k]);
    const double size = sqrt(plain_energy(exact, range_count(part)) / (double)range_count(part));
    for (size_t n = 0; n < range_count(part); n++) {
        cf32 sample = 0;
        samples_read_raw(&result->whitened, channel,
                         self->job->origin + (uint64_t)part.first + n - result->whitened_shift, 1,
                         &sample);
        if (!check_within(cabs(sample - exact[n]), CLOSE * size))
            check_fail("block %zu, sample %zu is off by %g in %g", number, n,
                       cabs(sample - exact[n]), size);
    }
}

static size_t check_lag_frame(const lag_frame_rig *self, const search_result *result,
                              uint32_t number) {
    const bank_plan *plan = self->channel->plan;
    const candidate_cell *candidates =
        result->candidates + lag_frame_first_candidate(plan, result->lag_frames[number]);
    const float *thresholds = result->thresholds + (candidates - result->candidates);
    const uint32_t count = result->lag_frames[number].candidates;
    const bool is_near_miss = result->lag_frames[number].is_near_miss;
    uint32_t taken = 0;
    double nearness = 0;
    for (uint32_t lag = self->lag_frame.from; lag < self->lag_frame.to; lag++) {
        const double least = surely_passing(self, lag, &nearness);
        if (taken < count && candidates[taken].lag == lag) {
            check_candidate(self, candidates[taken], thresholds[taken], is_near_miss, least);
            taken++;
        } else if (least > 0) {
            check_fail("row %u, lag %ld scores %g, and is no candidate", self->lag_frame.row,
                       self->lag_frame.start + lag, least);
        }
    }
    if (taken < count || (count == 0 && self->job->wants_near_misses && nearness > 0))
        check_fail("lag frame %u has %u candidates, of which %u are in order", number, count,
                   taken);
    if (count > 0 && is_near_miss &&
        !check_within(candidates->score / thresholds[0] - nearness, 2 * CLOSE * nearness))
        check_fail("lag frame %u gives a nearness of %g, not %g", number,
                   candidates->score / thresholds[0], nearness);
    if (count == 0 || is_near_miss)
        return 0;
    const number_range blocks = blocks_under_lags(plan, self->job, self->lag_frame, candidates->lag,
                                                  candidates[count - 1].lag);
    for (int64_t block = blocks.first; block < blocks.end; block++)
        check_whitened_block(self, result, block);
    return count;
}

static void check_hiding(const plain_channel *plain, const search_job *job,
                         const search_result *result, uint32_t channel) {
    const number_range blocks = job_extent_of(plain->plan, job).blocks;
    for (int64_t block = blocks.first; block < blocks.end; block++) {
        const double hiding = plain->hiding[block - plain->extent.blocks.first];
        const bool hides =
            result->hides_copies[(size_t)(block - blocks.first) * plain->plan->channels + channel];
        if (hides != (hiding > 1) && !check_within(hiding - 1, 10 * CLOSE))
            check_fail("block %ld is at %g of what may hide copies", block, hiding);
    }
}

size_t whitened_candidates_check(const plain_channel *channel, const search_job *job,
                                 const search_result *result, uint32_t number,
                                 const plain_run *exact) {
    const uint32_t lag_frames = job_run_lag_frames(channel->plan, job);
    const uint32_t row = job_lag_frame_of(channel->plan, job, number * lag_frames).row;
    check_hiding(channel, job, result, row / channel->plan->references);
    size_t candidates = 0;
    for (uint32_t lag_frame = number * lag_frames; lag_frame < (number + 1) * lag_frames;
         lag_frame++)
        candidates += check_lag_frame(
            &(lag_frame_rig){channel, job, exact, job_lag_frame_of(channel->plan, job, lag_frame)},
            result, lag_frame);
    return candidates;
}
