#include "tests/check/weighed_hits.h"

#include "host_dsp/math/samples.h"
#include "tests/check/check.h"

/* Of a bar, a gain or a weighed sample. A gain on its way down moves twelve times as far as the
 * quiet level, which is found to 3e-5. */
#define CLOSE 2e-3

typedef struct {
    const plain_channel *channel;
    const search_job *job;
    const plain_run *exact;
    job_tile tile;
} tile_rig;

static step_bar bar_at(const tile_rig *self, uint32_t lag, uint32_t bin) {
    const bank_plan *plan = self->channel->plan;
    return plain_bar(self->channel, self->job, self->tile.run, (uint32_t)(self->tile.start + lag),
                     self->tile.row % plan->references, bin / plan->weighing.group_bins);
}

static double score_at(const tile_rig *self, uint32_t lag, uint32_t bin) {
    return self->exact
        ->cells[(size_t)(self->tile.start + lag) * self->channel->plan->grid.count + bin];
}

/* The highest score of a lag that is surely over its bar, or 0. Raises the tile's nearness. */
static double surely_passing(const tile_rig *self, uint32_t lag, double *nearness) {
    const bank_plan *plan = self->channel->plan;
    double highest = 0;
    step_bar bar = {0};
    for (uint32_t bin = 0; bin < plan->grid.count; bin++) {
        bar = bin % plan->weighing.group_bins == 0 ? bar_at(self, lag, bin) : bar;
        const double score = score_at(self, lag, bin);
        highest = score > bar.least * (1 + CLOSE) ? fmax(highest, score) : highest;
        *nearness = fmax(*nearness, score / bar.firm);
    }
    return highest;
}

static void check_hit(const tile_rig *self, search_hit hit, float firm, bool is_near_miss, double least) {
    const double score = score_at(self, hit.lag, hit.bin);
    const step_bar bar = bar_at(self, hit.lag, hit.bin);
    if (!check_within(hit.score - score, CLOSE * score) || score < least * (1 - CLOSE) ||
        !check_within(firm - bar.firm, CLOSE * bar.firm) ||
        (is_near_miss ? !self->job->wants_near_misses : score < bar.least * (1 - CLOSE)))
        check_fail(
            "row %u, lag %ld, bin %u: a hit of %g over %g, where %g is over %g and the best is %g",
            self->tile.row, self->tile.start + hit.lag, hit.bin, hit.score, firm, score, bar.firm,
            least);
}

static void check_excerpt(const tile_rig *self, const search_result *result, int64_t block) {
    const plain_channel *plain = self->channel;
    const bank_plan *plan = plain->plan;
    const job_extent extent = job_extent_of(plan, self->job);
    const uint32_t channel = self->tile.row / plan->references, bins = plan->weighing.bins;
    const size_t place = (size_t)(block - extent.blocks.first) * plan->channels + channel;
    const size_t number = (size_t)(block - plain->extent.blocks.first);
    if (result->has_excerpt[place] != plain->is_cut[number])
        check_fail("block %zu has an excerpt only if it is cut, which it is%s", number,
                   plain->is_cut[number] ? "" : " not");
    if (!plain->is_cut[number])
        return;
    for (size_t k = 0; k < bins; k++)
        if (!check_within(result->gains[place * bins + k] - plain->gains[number * bins + k], CLOSE))
            check_fail("block %zu, bin %zu has a gain of %g, not %g", number, k,
                       result->gains[place * bins + k], plain->gains[number * bins + k]);
    const number_range part = block_part(&plan->weighing, &extent, block);
    const double complex *exact = plain->weighed + (part.first - plain->samples.first);
    const double size = sqrt(plain_energy(exact, range_count(part)) / (double)range_count(part));
    for (size_t n = 0; n < range_count(part); n++) {
        cf32 sample = 0;
        samples_read_as_they_are(
            &result->weighed, channel,
            self->job->origin + (uint64_t)part.first + n - result->weighed_shift, 1, &sample);
        if (!check_within(cabs(sample - exact[n]), CLOSE * size))
            check_fail("block %zu, sample %zu is off by %g in %g", number, n,
                       cabs(sample - exact[n]), size);
    }
}

static size_t check_tile(const tile_rig *self, const search_result *result, uint32_t number) {
    const bank_plan *plan = self->channel->plan;
    const search_hit *hits = result->hits + tile_first_hit(plan, result->tiles[number]);
    const float *bars = result->bars + (hits - result->hits);
    const uint32_t count = result->tiles[number].hits;
    const bool is_near_miss = result->tiles[number].is_near_miss;
    uint32_t taken = 0;
    double nearness = 0;
    for (uint32_t lag = self->tile.from; lag < self->tile.to; lag++) {
        const double least = surely_passing(self, lag, &nearness);
        if (taken < count && hits[taken].lag == lag) {
            check_hit(self, hits[taken], bars[taken], is_near_miss, least);
            taken++;
        } else if (least > 0) {
            check_fail("row %u, lag %ld scores %g, and is no hit", self->tile.row,
                       self->tile.start + lag, least);
        }
    }
    if (taken < count || (count == 0 && self->job->wants_near_misses && nearness > 0))
        check_fail("tile %u has %u hits, of which %u are in order", number, count, taken);
    if (count > 0 && is_near_miss &&
        !check_within(hits->score / bars[0] - nearness, 2 * CLOSE * nearness))
        check_fail("tile %u gives a nearness of %g, not %g", number, hits->score / bars[0],
                   nearness);
    if (count == 0 || is_near_miss)
        return 0;
    const number_range blocks =
        blocks_under_lags(plan, self->job, self->tile, hits->lag, hits[count - 1].lag);
    for (int64_t block = blocks.first; block < blocks.end; block++)
        check_excerpt(self, result, block);
    return count;
}

size_t weighed_hits_check(const plain_channel *channel, const search_job *job,
                          const search_result *result, uint32_t number, const plain_run *exact) {
    const uint32_t tiles = job_run_tiles(channel->plan, job);
    size_t hits = 0;
    for (uint32_t tile = number * tiles; tile < (number + 1) * tiles; tile++)
        hits += check_tile(&(tile_rig){channel, job, exact, job_tile_of(channel->plan, job, tile)},
                           result, tile);
    return hits;
}
