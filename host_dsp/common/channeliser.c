#include "host_dsp/common/channeliser.h"

#include <liquid/liquid.h>
#include <stdatomic.h>

#include "host_dsp/math/blanker.h"
#include "host_dsp/math/dc.h"
#include "host_dsp/math/mixer.h"

enum { POINTS = CHANNELISER_POINTS, SKIRT = CHANNELISER_SKIRT, HOP = CHANNELISER_HOP };
enum { ROWS_AT_ONCE = 16 }; /* so that interleaved rows are written a cache line at a time */

/* By Kaiser's formula, the filter's taps reach this many dB within so much of the output's rate. */
#define STOPBAND_DB 90.0F
#define TRANSITION ((STOPBAND_DB - 7.95) / (14.36 * 2 * SKIRT))

/* A centre lies up to half a bin from the filter's. A band that leaves no room for a transition
 * passes whole, which only one at the input's own rate needs. */
void channeliser_design(channeliser_plan *plan) {
    const double edge = ldexp(plan->passband / 2, (int)plan->octaves) + 0.5 / POINTS;
    float taps[2 * SKIRT + 1] = {[SKIRT] = 1};
    if (edge + TRANSITION <= 0.5)
        liquid_firdes_kaiser(2 * SKIRT + 1, (float)(edge + TRANSITION / 2), STOPBAND_DB, 0, taps);
    double at_0 = 0;
    for (int k = 0; k < POINTS; k++) {
        double sum = taps[SKIRT];
        for (int tap = 1; tap <= SKIRT; tap++)
            sum += 2 * taps[SKIRT + tap] * cos(2 * M_PI * k * tap / POINTS);
        at_0 = k == 0 ? sum : at_0;
        plan->response[k] = (float)(sum / at_0);
    }
}

static bool list_bins(channeliser *self) {
    const size_t size = self->forward.size;
    if (!self->forward.lanes)
        return true;
    bool *marks = calloc(size, sizeof *marks);
    if (!marks)
        return false;
    for (uint32_t i = 0; i < self->plan->count; i++) {
        const size_t first = (size_t)llround(self->plan->centres[i] * (double)size) - POINTS / 2;
        for (size_t k = 0; k < POINTS; k++) {
            self->bin_count += !marks[(first + k) & (size - 1)];
            marks[(first + k) & (size - 1)] = true;
        }
    }
    const bool prunes = lane_fft_may_prune(self->forward.lanes, self->bin_count);
    self->bins = prunes ? vector_allocate(self->bin_count, sizeof *self->bins) : NULL;
    if (self->bins)
        lane_fft_list_bins(self->forward.lanes, marks, self->bins);
    free(marks);
    return self->bins || !prunes;
}

/* The scratch is a block, and then a transform's spare, the blanker's input or the channels' work.
 */
bool channeliser_create(channeliser *self, const channeliser_plan *plan, const backend_host *host,
                        uint32_t workers) {
    const size_t size = channeliser_size(plan);
    *self = (channeliser){plan, .scratch_each = 2 * size + plan->blanking.bins +
                                                (2ULL + ROWS_AT_ONCE) * POINTS};
    self->scratch = vector_allocate(workers * self->scratch_each, sizeof(cf32));
    return self->scratch && transform_create(&self->forward, host, (uint32_t)size) &&
           transform_create(&self->inverse, host, POINTS) && list_bins(self);
}

void channeliser_destroy(channeliser *self) {
    transform_destroy(&self->forward);
    transform_destroy(&self->inverse);
    free(self->bins);
    free(self->scratch);
    self->bins = NULL;
    self->scratch = NULL;
}

typedef struct {
    const channeliser *self;
    const ring_pair *from;
    const channeliser_job *job;
    channeliser_target to;
    atomic_bool met_non_finite;
} shared_job;

static void read_input(shared_job *all, uint32_t channel, number_range indices, cf32 *out) {
    const channeliser_job *job = all->job;
    const number_range there = range_overlap(indices, job->readable);
    if (range_count(there) < range_count(indices))
        memset(out, 0, range_count(indices) * sizeof *out);
    if (range_count(there) > 0 &&
        searched_read(all->from, job->stretch, channel, job->origin + (uint64_t)there.first,
                      range_count(there), out + (there.first - indices.first)) > 0)
        all->met_non_finite = true;
}

static void blank(shared_job *all, uint32_t channel, int64_t first, cf32 *samples, cf32 *spare) {
    const whitening_plan *plan = &all->self->plan->blanking;
    const int64_t size = plan->bins, margin = channeliser_margin(all->self->plan);
    const float onset = blanker_onset(plan, blanker_background(plan, samples));
    if (!blanker_is_needed(samples, plan->bins, onset))
        return;
    const number_range seen = {first - margin, first + size + margin};
    read_input(all, channel, seen, spare);
    if (blanker_run(plan, onset, seen, (number_range){first, first + size}, spare))
        memcpy(samples, spare + margin, plan->bins * sizeof *samples);
}

VECTORISED static void take_bins(const channeliser *self, const cf32 *restrict spectrum,
                                 int64_t centre, cf32 *restrict bins) {
    const size_t size = self->forward.size;
    const float scale = 1 / (float)size;
    for (size_t k = 0, part; k < POINTS; k += part) {
        const size_t first = ((size_t)centre + k - (k < POINTS / 2 ? 0 : POINTS)) & (size - 1);
        part = min_u64(POINTS / 2 - k % (POINTS / 2), size - first);
        for (size_t i = 0; i < part; i++)
            bins[k + i] = spectrum[first + i] * scale;
    }
}

static float measure_noise(const cf32 *bins) {
    float sum = 0;
    for (uint32_t comb = 0; comb < NOISE_COMBS; comb++) {
        float powers[NOISE_TEETH];
        for (uint32_t i = 0; i < NOISE_TEETH; i++)
            powers[i] = power_of(bins[noise_bin(comb, i)]);
        sort_powers(powers, NOISE_TEETH);
        sum += powers[NOISE_RANK];
    }
    return noise_limit(sum);
}

VECTORISED static void filter_bins(const float *restrict response, float limit,
                                   cf32 *restrict bins) {
    for (size_t k = 0; k < POINTS; k++)
        bins[k] *= channeliser_gain(power_of(bins[k]), limit, response[k]);
}

static void cut_channel(const channeliser *self, int64_t block, uint32_t number,
                        const cf32 *spectrum, cf32 *scratch, cf32 *out) {
    const channeliser_plan *plan = self->plan;
    const double centre = plan->centres[number] * self->forward.size, nearest = round(centre);
    cf32 *bins = scratch, *spare = bins + POINTS;
    take_bins(self, spectrum, (int64_t)nearest, bins);
    filter_bins(plan->response, plan->keeps_noise ? measure_noise(bins) : 0, bins);
    transform_inverse(&self->inverse, bins, spare, bins);
    const double turns = turns_at(plan->centres[number], channeliser_start(plan, block)) +
                         (centre - nearest) * SKIRT / POINTS;
    mix_scaled(bins + SKIRT, HOP, (nearest - centre) / POINTS, POINTS * cexp(-2 * M_PI * I * turns),
               out);
}

/* The rows' samples lie a hop apart. */
static void write_rows(channeliser_target to, uint32_t first, uint32_t count, number_range indices,
                       const cf32 *samples) {
    const uint64_t position = to.origin + (uint64_t)indices.first;
    const bool interleaves = to.ring->channels > 1;
    for (size_t i = 0; !interleaves && i < count; i++)
        samples_write(to.ring, 0, position + (first + i) * to.apart, range_count(indices),
                      samples + i * HOP);
    for (size_t k = 0; interleaves && k < range_count(indices); k++) {
        cf32 *out = (cf32 *)ring_at(to.ring, position + k) + first;
        for (size_t i = 0; i < count; i++)
            out[i] = samples[i * HOP + k];
    }
}

/* In place. It gives at least the bins that the channels take. */
static void transform_block(const channeliser *self, cf32 *samples, cf32 *spare) {
    const lane_fft *fft = self->forward.lanes;
    if (self->bins)
        fft->passes->pruned(&fft->tables, self->bins, self->bin_count, samples, spare, samples);
    else
        transform_between(&self->forward, samples, spare, samples);
}

static void run_block(void *context, size_t task, uint32_t worker) {
    shared_job *all = context;
    const channeliser *self = all->self;
    const channeliser_plan *plan = self->plan;
    const uint32_t channel = task % plan->channels, size = self->forward.size;
    const int64_t block =
        channeliser_blocks(all->job->made).first + (int64_t)(task / plan->channels);
    const int64_t start = channeliser_start(plan, block);
    const number_range indices = {start, start + size};
    const bool is_silent = range_count(range_overlap(indices, all->job->readable)) == 0;
    cf32 *samples = self->scratch + worker * self->scratch_each, *spare = samples + size;
    read_input(all, channel, indices, samples);
    for (uint32_t k = 0; plan->blanking.bins > 0 && k < size; k += plan->blanking.bins)
        blank(all, channel, start + k, samples + k, spare);
    if (!is_silent)
        transform_block(self, samples, spare);
    const number_range kept =
        range_overlap(all->job->made, (number_range){block * HOP, (block + 1) * HOP});
    cf32 *hops = spare + 2ULL * POINTS;
    for (uint32_t first = 0; first < plan->count; first += ROWS_AT_ONCE) {
        const uint32_t count = (uint32_t)min_u64(ROWS_AT_ONCE, plan->count - first);
        for (size_t i = 0; i < count; i++) {
            if (is_silent)
                memset(hops + i * HOP, 0, HOP * sizeof *hops);
            else
                cut_channel(self, block, first + (uint32_t)i, samples, spare, hops + i * HOP);
        }
        write_rows(all->to, channel * plan->count + first, count, kept,
                   hops + (kept.first - block * HOP));
    }
}

bool channeliser_run(const channeliser *self, const ring_pair *from, const channeliser_job *job,
                     channeliser_target to, thread_pool *pool) {
    shared_job all = {self, from, job, to};
    const size_t tasks = range_count(channeliser_blocks(job->made)) * self->plan->channels;
    if (pool)
        pool_run(pool, run_block, &all, tasks,
                 tasks * (self->forward.size + (uint64_t)POINTS * self->plan->count));
    for (size_t task = 0; !pool && task < tasks; task++)
        run_block(&all, task, 0);
    return all.met_non_finite;
}
