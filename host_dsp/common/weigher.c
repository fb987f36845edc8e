#include "host_dsp/common/weigher.h"

#include <string.h>

#include "host_dsp/math/dc.h"
#include "host_dsp/math/samples.h"
#include "host_dsp/math/spectra.h"
#include "host_dsp/pool.h"

enum { FILTER_BINS = 4, SCRATCH_BINS = FILTER_WORK + FILTER_BINS }; /* in units of M */
enum { PADDING = 16 }; /* floats, which keep the periodograms of a median in different cache sets */

void weigher_lay_out(weigher *self, job_limit limit, arena *from) {
    const bank_plan *plan = self->plan;
    const weighing_room room = weighing_room_for(plan, limit);
    const size_t bins = plan->weighing.bins, blocks = room.blocks * plan->channels;
    self->weighed =
        (sample_ring){NULL, power_of_two_from(room.samples), plan->channels, FORMAT_CF32};
    self->weighed.bytes = arena_take(from, ring_bytes(&self->weighed), 1);
    self->gains = arena_take(from, blocks * bins, sizeof(float));
    self->scales = arena_take(from, room.periodograms * plan->channels, sizeof(float));
    self->is_cut = arena_take(from, blocks, sizeof(bool));
    self->bands = arena_take(from, blocks * plan_shapes(plan), sizeof(block_band));
    self->scratch =
        arena_take(from, bins * SCRATCH_BINS * pool_workers(self->host->pool), sizeof(cf32));
}

static bool plan_once(periodogram_store *store, const backend_host *host, uint32_t bins) {
    if (store->turns)
        return true;
    transform_destroy(&store->fft);
    if (transform_create(&store->fft, host, bins))
        store->turns = vector_allocate(bins, sizeof(cf32));
    for (uint32_t n = 0; store->turns && n < bins; n++)
        store->turns[n] = (cf32)cexp(-2 * M_PI * I * n / (FILTER_BINS * bins));
    return store->turns != NULL;
}

static bool make_room(periodogram_store *store, const bank_plan *plan, size_t count) {
    if (store->slots >= count)
        return true;
    free(store->powers);
    free(store->positions);
    const size_t slots = power_of_two_from(count);
    store->powers =
        vector_allocate(slots * plan->channels * (plan->weighing.bins + PADDING), sizeof(float));
    store->positions = calloc(slots, sizeof *store->positions);
    store->slots = store->powers && store->positions ? slots : 0;
    return store->slots > 0;
}

void periodogram_stores_free(periodogram_store stores[STORE_SIZES]) {
    for (size_t i = 0; i < STORE_SIZES; i++) {
        free(stores[i].powers);
        free(stores[i].positions);
        free(stores[i].turns);
        transform_destroy(&stores[i].fft);
    }
}

static float *periodogram_of(const weigher *self, int64_t number, uint32_t channel) {
    const size_t slot = (size_t)number & (self->store->slots - 1);
    return self->store->powers +
           (slot * self->plan->channels + channel) * (self->plan->weighing.bins + PADDING);
}

static cf32 *scratch_of(const weigher *self, uint32_t worker) {
    return self->scratch + (size_t)worker * SCRATCH_BINS * self->plan->weighing.bins;
}

static void read_input(weigher *self, uint32_t channel, number_range wanted, cf32 *out) {
    const number_range there = range_overlap(wanted, self->extent.readable);
    const size_t before = (size_t)(there.first - wanted.first), count = range_count(there);
    memset(out, 0, before * sizeof *out);
    if (searched_read(self->rings, self->job->stretch, channel,
                      self->job->origin + (uint64_t)there.first, count, out + before) > 0)
        atomic_store(&self->met_non_finite, true);
    memset(out + before + count, 0, (range_count(wanted) - before - count) * sizeof *out);
}

static bool lies_within(number_range inner, number_range outer) {
    return inner.first >= outer.first && inner.end <= outer.end;
}

/* Puts a block's samples where its weighed ones go, which they are unless it is cut. */
static void copy_block(void *context, size_t task, uint32_t worker) {
    weigher *self = context;
    const uint32_t channel = (uint32_t)(task % self->plan->channels);
    const number_range part =
        block_part(&self->plan->weighing, &self->extent,
                   self->extent.blocks.first + (int64_t)(task / self->plan->channels));
    const uint64_t position = self->job->origin + (uint64_t)part.first;
    cf32 *in_place = (cf32 *)weigher_in_place(self, position, range_count(part));
    read_input(self, channel, part, in_place ? in_place : scratch_of(self, worker));
    if (!in_place)
        samples_write(&self->weighed, channel, position, range_count(part),
                      scratch_of(self, worker));
}

/* From that copy, where it has them. */
static const cf32 *unweighed(weigher *self, uint32_t channel, number_range wanted, cf32 *spare) {
    const uint64_t position = self->job->origin + (uint64_t)wanted.first;
    if (!lies_within(wanted, self->extent.weighed))
        read_input(self, channel, wanted, spare);
    else if (weigher_in_place(self, position, range_count(wanted)))
        return weigher_in_place(self, position, range_count(wanted));
    else
        samples_read(&self->weighed, channel, position, range_count(wanted), spare);
    return spare;
}

static void take_periodogram(void *context, size_t task, uint32_t worker) {
    weigher *self = context;
    const weighing_plan *plan = &self->plan->weighing;
    const int64_t number = self->extent.periodograms.first + (int64_t)task;
    const int64_t start = periodogram_start(plan, number);
    uint64_t *kept = &self->store->positions[(size_t)number & (self->store->slots - 1)];
    const bool is_new = *kept != self->job->origin + (uint64_t)start;
    *kept = self->job->origin + (uint64_t)start;
    cf32 *samples = scratch_of(self, worker), *spare = samples + plan->bins;
    for (uint32_t channel = 0; channel < self->plan->channels; channel++) {
        float *powers = periodogram_of(self, number, channel);
        if (is_new)
            transform_windowed(
                &self->store->fft,
                unweighed(self, channel, (number_range){start, start + plan->bins}, samples),
                plan->taper, spare, powers);
        self->scales[task * self->plan->channels + channel] =
            loudness_scale(spectra_loudness(plan, powers));
    }
}

/* Leaves the gains as they fall on each bin, and the weighed noise's power in `medians`. Returns
 * whether any gain is under 1. */
static bool choose_gains(const weigher *self, int64_t block, uint32_t channel, float *medians,
                         float *gains, float *spare) {
    const weighing_plan *plan = &self->plan->weighing;
    const number_range used = block_periodograms(plan, self->extent.readable, block);
    const int count = (int)range_count(used);
    for (size_t k = 0; count < PERIODOGRAMS && k < 2ULL * plan->bins; k++)
        spare[k] = median_filler((int)(k / plan->bins));
    const float *rows[PERIODOGRAMS];
    float scales[PERIODOGRAMS];
    for (int i = 0; i < PERIODOGRAMS; i++) {
        const size_t place = (size_t)(used.first + i - self->extent.periodograms.first);
        rows[i] = i < count ? periodogram_of(self, used.first + i, channel)
                            : spare + (size_t)((i - count) % 2) * plan->bins;
        scales[i] = i < count ? self->scales[place * self->plan->channels + channel] : 1;
    }
    spectra_median(rows, scales, plan->bins, medians);
    return spectra_gains(plan, median_law_of(count, scales), medians, spare, gains);
}

VECTORISED static void measure_bands(const weigher *self, const float *gains, const float *noise,
                                     bool is_cut, float *spare, block_band *bands) {
    const weighing_plan *plan = &self->plan->weighing;
    const uint32_t bins = (uint32_t)min_u64(plan->bins, plan->snapshot);
    float *mean_noise = spare, *mean_gains = spare + bins, *mean_squares = mean_gains + bins;
    spectra_fold(noise, plan->bins, bins, mean_noise);
    if (is_cut) {
        float *squares = mean_squares + bins;
        for (size_t k = 0; k < plan->bins; k++)
            squares[k] = gains[k] * gains[k];
        spectra_fold(gains, plan->bins, bins, mean_gains);
        spectra_fold(squares, plan->bins, bins, mean_squares);
    }
    for (size_t i = 0; i < plan_shapes(self->plan); i++) {
        const float *shape = plan->shapes + i * plan->snapshot;
        if (!is_cut && bins == plan->snapshot) {
            bands[i] = (block_band){spectra_dot(shape, mean_noise, bins) / (float)bins, 1};
            continue;
        }
        band_sums sums = {0};
        for (size_t k = 0; k < plan->snapshot; k++) {
            const uint32_t bin = nearest_bin(k, plan->snapshot, bins);
            band_sums_add(&sums, shape[k], is_cut ? mean_gains[bin] : 1,
                          is_cut ? mean_squares[bin] : 1, mean_noise[bin]);
        }
        bands[i] = block_band_of(sums, plan->snapshot);
    }
}

/* Other threads are filtering the blocks beside it, so it reads the input again. That is known to
 * be finite if the copy was. */
static void filter_block(weigher *self, uint32_t channel, number_range part, const float *gains,
                         cf32 *scratch) {
    const size_t bins = self->plan->weighing.bins, count = range_count(part);
    const number_range wider = {part.first - (int64_t)bins / 2, part.end + (int64_t)bins / 2};
    const uint64_t position = self->job->origin + (uint64_t)part.first;
    const bool is_whole = range_count(wider) == FILTER_BINS * bins;
    cf32 *spare = scratch + FILTER_WORK * bins;
    const cf32 *samples =
        is_whole && lies_within(wider, self->extent.weighed) && !self->met_non_finite
            ? searched_as_they_lie(self->rings, position - bins / 2, FILTER_BINS * bins)
            : NULL;
    if (!samples) {
        read_input(self, channel, wider, spare);
        memset(spare + range_count(wider), 0,
               (FILTER_BINS * bins - range_count(wider)) * sizeof *spare);
    }
    cf32 *out = is_whole ? (cf32 *)weigher_in_place(self, position, count) : NULL;
    const filter_task task = {gains, self->store->turns, samples ? samples : spare,
                              out ? out : spare};
    self->store->fft.lanes->passes->filter(&self->store->fft.lanes->tables, &task, scratch);
    if (!out)
        samples_write(&self->weighed, channel, position, count, spare);
}

static void weigh_block(void *context, size_t task, uint32_t worker) {
    weigher *self = context;
    const weighing_plan *plan = &self->plan->weighing;
    const uint32_t channel = (uint32_t)(task % self->plan->channels), bins = plan->bins;
    const int64_t block = self->extent.blocks.first + (int64_t)(task / self->plan->channels);
    cf32 *scratch = scratch_of(self, worker);
    float *noise = (float *)scratch, *gains = noise + bins, *spare = gains + bins;
    const bool is_cut = self->is_cut[task] =
        choose_gains(self, block, channel, noise, gains, spare);
    measure_bands(self, gains, noise, is_cut, spare, self->bands + task * plan_shapes(self->plan));
    if (is_cut) {
        float *smoothed = self->gains + task * bins;
        spectra_smooth(gains, bins, smoothed);
        filter_block(self, channel, block_part(plan, &self->extent, block), smoothed, scratch);
    }
}

bool weigher_run(weigher *self, const ring_pair *rings, periodogram_store stores[STORE_SIZES],
                 const search_job *job) {
    const bank_plan *plan = self->plan;
    self->job = job;
    self->rings = rings;
    self->extent = job_extent_of(plan, job);
    self->store = &stores[log2_of(plan->weighing.bins) % STORE_SIZES];
    const size_t periodograms = range_count(self->extent.periodograms);
    if (!plan_once(self->store, self->host, plan->weighing.bins) ||
        !make_room(self->store, plan, periodograms))
        return false;
    atomic_store(&self->met_non_finite, false);
    const uint64_t work = range_count(self->extent.weighed) * plan->channels;
    const size_t blocks = range_count(self->extent.blocks) * plan->channels;
    pool_run(self->host->pool, copy_block, self, blocks, work / 4);
    pool_run(self->host->pool, take_periodogram, self, periodograms, work / 2);
    pool_run(self->host->pool, weigh_block, self, blocks, work);
    return true;
}
