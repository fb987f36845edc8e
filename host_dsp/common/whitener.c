#include "host_dsp/common/whitener.h"

#include <string.h>

#include "host_dsp/math/blanker.h"
#include "host_dsp/math/spectra.h"

/* A worker's: two blocks' medians, a filter's work and samples, and room to fold a band's shape. */
static size_t scratch_each(const whitening_plan *plan) {
    return (1ULL + FILTER_WORK + FILTER_POINTS) * plan->bins + plan->snapshot / 2;
}

void whitener_lay_out(whitener *self, job_limit limit, arena *from) {
    const bank_plan *plan = self->plan;
    const whitening_room room = whitening_room_for(plan, limit);
    const size_t bins = plan->whitening.bins, blocks = room.blocks * plan->channels;
    whitened_lay_out(&self->samples, plan, room, from);
    self->gains = arena_take(from, blocks * bins, sizeof(float));
    self->scales = arena_take(from, room.periodograms * plan->channels, sizeof(float));
    self->bands = arena_take(from, blocks * plan_shapes(plan), sizeof(block_band));
    self->hides_copies = arena_take(from, blocks, sizeof(bool));
    self->scratch = arena_take(
        from, scratch_each(&plan->whitening) * pool_workers(self->host->pool), sizeof(cf32));
}

static cf32 *scratch_of(const whitener *self, uint32_t worker) {
    return self->scratch + worker * scratch_each(&self->plan->whitening);
}

static bool may_have_impulse(const whitener *self, number_range indices, const cf32 *input,
                             float onset) {
    return whitened_input_bound(&self->samples, indices) > onset &&
           blanker_is_needed(input, range_count(indices), onset);
}

static void take_periodogram(void *context, size_t task, uint32_t worker) {
    whitener *self = context;
    const whitening_plan *plan = &self->plan->whitening;
    const int64_t number = self->extent.periodograms.first + (int64_t)task;
    const int64_t start = periodogram_start(plan, number);
    const number_range span = {start, start + plan->bins};
    const bool is_new = periodogram_claim(self->store, number, self->job->origin + (uint64_t)start);
    cf32 *samples = scratch_of(self, worker), *spare = samples + plan->bins;
    for (uint32_t channel = 0; channel < self->plan->channels; channel++) {
        float *powers = periodogram_powers(self->store, number, channel);
        if (is_new) {
            const cf32 *input = whitened_input(&self->samples, channel, span, false, samples);
            powers[plan->bins] = blanker_background(plan, input);
            const float onset = blanker_onset(plan, powers[plan->bins]);
            if (may_have_impulse(self, span, input, onset)) {
                input = memmove(samples, input, plan->bins * sizeof *input);
                blanker_run(plan, onset, span, span, samples);
            }
            transform_windowed(&self->store->fft, input, plan->taper, spare, powers);
        }
        self->scales[task * self->plan->channels + channel] =
            loudness_scale(spectra_loudness(plan, powers));
    }
}

/* A block's periodograms, padded with fillers in `spare` if it has fewer than 15. The two extra
 * ones are valid only if the next block is in the job and both blocks have all 15. */
static periodogram_run gather(const whitener *self, number_range used, uint32_t channel,
                              float *spare) {
    const size_t bins = self->plan->whitening.bins;
    const int count = (int)range_count(used);
    for (size_t k = 0; count < PERIODOGRAMS && k < 2 * bins; k++)
        spare[k] = median_filler((int)(k / bins));
    periodogram_run run;
    for (int i = 0; i < PERIODOGRAMS + 2; i++) {
        const bool fills = count < PERIODOGRAMS && i >= count;
        const int64_t number = min_i64(used.first + i, self->extent.periodograms.end - 1);
        const size_t place = (size_t)(number - self->extent.periodograms.first);
        run.powers[i] = fills ? spare + (size_t)((i - count) % 2) * bins
                              : periodogram_powers(self->store, number, channel);
        run.scales[i] = fills ? 1 : self->scales[place * self->plan->channels + channel];
    }
    return run;
}

/* Returns whether the block may hide copies of any reference. The gains of a block that is not
 * attenuated need not have been set. */
VECTORISED static bool measure_bands(const whitener *self, const float *gains, const float *noise,
                                     bool is_attenuated, float *spare, block_band *bands) {
    const whitening_plan *plan = &self->plan->whitening;
    const size_t bins = min_u64(plan->bins, plan->snapshot);
    float *folded = spare, *fine = folded + FOLDED_SPECTRA * bins, *halves = fine + plan->bins;
    spectra_fold(noise, plan->bins, bins, halves, folded + FOLDED_NOISE * bins);
    if (!is_attenuated) {
        for (size_t i = 0; i < plan_shapes(self->plan); i++) {
            const float *shape = plan->shapes + i * plan->snapshot;
            if (bins < plan->snapshot)
                spectra_fold(shape, plan->snapshot, (uint32_t)bins, halves, fine);
            const float sum = spectra_dot(bins < plan->snapshot ? fine : shape,
                                          folded + FOLDED_NOISE * bins, bins);
            bands[i] = (block_band){sum / (float)bins, 1};
        }
        return false;
    }
    spectra_fold(gains, plan->bins, bins, halves, folded + FOLDED_GAINS * bins);
    for (size_t k = 0; k < plan->bins; k++)
        fine[k] = gains[k] * gains[k];
    spectra_fold(fine, plan->bins, bins, halves, folded + FOLDED_SQUARES * bins);
    for (size_t k = 0; k < plan->bins; k++)
        fine[k] = noise[k] / fine[k] - noise[k];
    spectra_fold(fine, plan->bins, bins, halves, folded + FOLDED_REMOVED * bins);
    bool hides_copies = false;
    for (size_t i = 0; i < plan_shapes(self->plan); i++) {
        band_sums sums = {0};
        for (size_t k = 0; k < plan->snapshot; k++)
            band_sums_add(&sums, plan->shapes[i * plan->snapshot + k],
                          folded + nearest_bin(k, plan->snapshot, (uint32_t)bins), bins);
        bands[i] = block_band_of(sums, plan->snapshot);
        hides_copies |= may_hide_copies(sums, plan->snapshot);
    }
    return hides_copies;
}

static float onset_of(const whitener *self, number_range used, uint32_t channel) {
    const whitening_plan *plan = &self->plan->whitening;
    const int count = (int)range_count(used);
    float backgrounds[PERIODOGRAMS];
    for (int i = 0; i < PERIODOGRAMS; i++)
        backgrounds[i] = i < count
                             ? periodogram_powers(self->store, used.first + i, channel)[plan->bins]
                             : median_filler(i - count);
    return blanker_onset(plan, median_of(backgrounds));
}

static void filter_block(whitener *self, uint32_t channel, number_range part, float onset,
                         const float *gains, cf32 *work) {
    const whitening_plan *plan = &self->plan->whitening;
    const number_range wider = filter_input(plan, part);
    const size_t size = (size_t)FILTER_POINTS * plan->bins, count = range_count(wider);
    cf32 *spare = work + (size_t)FILTER_WORK * plan->bins;
    const cf32 *samples = whitened_input(&self->samples, channel, wider, true, spare);
    const bool blanks = may_have_impulse(self, wider, samples, onset);
    if (blanks || count < size) {
        samples = memmove(spare, samples, count * sizeof *spare);
        memset(spare + count, 0, (size - count) * sizeof *spare);
    }
    if (blanks)
        blanker_run(plan, onset, wider, wider, spare);
    cf32 *out = count == size ? whitened_place(&self->samples, part) : NULL;
    filter_run(&self->store->filter, gains, samples, work, out ? out : spare);
    if (!out)
        whitened_write(&self->samples, channel, part, spare);
}

/* For a block that is not filtered. Returns whether it changed a sample. */
static bool blank_block(whitener *self, uint32_t channel, number_range part, float onset,
                        cf32 *spare) {
    if (onset == INFINITY ||
        !may_have_impulse(self, part, whitened_input(&self->samples, channel, part, false, spare),
                          onset))
        return false;
    const number_range wider = filter_input(&self->plan->whitening, part);
    memmove(spare, whitened_input(&self->samples, channel, wider, true, spare),
            range_count(wider) * sizeof *spare);
    if (!blanker_run(&self->plan->whitening, onset, wider, part, spare))
        return false;
    whitened_write(&self->samples, channel, part, spare + (part.first - wider.first));
    return true;
}

/* Overwrites the medians with the whitened noise's power. */
static void whiten_block(whitener *self, size_t block, uint32_t channel, median_law law,
                         float onset, float *medians, cf32 *scratch) {
    const whitening_plan *plan = &self->plan->whitening;
    const size_t place = block * self->plan->channels + channel;
    const number_range part =
        block_part(plan, &self->extent, self->extent.blocks.first + (int64_t)block);
    float *gains = (float *)scratch, *spare = gains + plan->bins;
    float *smoothed = self->gains + place * plan->bins;
    const bool is_filtered = spectra_gains(plan, law, medians, spare, gains);
    self->hides_copies[place] = measure_bands(self, gains, medians, is_filtered, spare,
                                              self->bands + place * plan_shapes(self->plan));
    if (is_filtered) {
        spectra_smooth(gains, plan->bins, smoothed);
        filter_block(self, channel, part, onset, smoothed, scratch);
    }
    const bool is_blanked = !is_filtered && blank_block(self, channel, part, onset, scratch);
    for (size_t k = 0; is_blanked && k < plan->bins; k++)
        smoothed[k] = 1;
    self->samples.is_changed[place] = is_filtered || is_blanked;
}

/* Away from a stretch's ends, adjacent blocks share 13 periodograms, which are sorted once. The
 * medians are taken first, because whiten_block() overwrites the fillers. */
static void whiten_two_blocks(void *context, size_t task, uint32_t worker) {
    whitener *self = context;
    const whitening_plan *plan = &self->plan->whitening;
    const uint32_t channel = (uint32_t)(task % self->plan->channels);
    const size_t first = task / self->plan->channels * 2;
    float *own = (float *)scratch_of(self, worker), *next = own + plan->bins;
    cf32 *scratch = scratch_of(self, worker) + plan->bins;
    bool had_all = false;
    for (size_t block = first; block < min_u64(first + 2, range_count(self->extent.blocks));
         block++) {
        const number_range used = block_periodograms(plan, self->extent.readable,
                                                     self->extent.blocks.first + (int64_t)block);
        periodogram_run run = gather(self, used, channel, (float *)scratch);
        const bool has_all = range_count(used) == PERIODOGRAMS, is_known = had_all && has_all;
        if (!is_known)
            spectra_medians(&run, plan->bins, own, next);
        whiten_block(self, block, channel, median_law_of((int)range_count(used), run.scales),
                     onset_of(self, used, channel), is_known ? next : own, scratch);
        had_all = has_all;
    }
}

bool whitener_run(whitener *self, const ring_pair *rings, periodogram_store **stores,
                  const search_job *job) {
    const bank_plan *plan = self->plan;
    self->job = job;
    self->extent = job_extent_of(plan, job);
    const size_t periodograms = range_count(self->extent.periodograms);
    self->store = periodogram_store_for(stores, self->host, plan, periodograms);
    if (!self->store)
        return false;
    thread_pool *pool = self->host->pool;
    const uint64_t work = range_count(self->extent.whitened) * plan->channels;
    whitened_begin(&self->samples, rings, job, &self->extent, pool);
    pool_run(pool, take_periodogram, self, periodograms, work / 2);
    pool_run(pool, whiten_two_blocks, self,
             divide_up(range_count(self->extent.blocks), 2) * plan->channels, work);
    return true;
}
