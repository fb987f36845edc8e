#include "host_dsp/common/channeliser.h"

#include <liquid/liquid.h>

#include "host_dsp/math/blanker.h"
#include "host_dsp/math/dc.h"
#include "host_dsp/math/mixer.h"

enum { POINTS = CHANNELISER_POINTS, SKIRT = CHANNELISER_SKIRT, HOP = CHANNELISER_HOP };

/* By Kaiser's formula, the filter's taps reach this many dB within so much of the output's rate. */
#define STOPBAND_DB 90.0F
#define TRANSITION ((STOPBAND_DB - 7.95) / (14.36 * 2 * SKIRT))

/* A centre lies up to half a bin from the filter's. A band that leaves no room for a transition
 * passes whole, which only one at the input's own rate needs. */
static void design_filter(channeliser *self) {
    const double edge = ldexp(self->plan.passband / 2, (int)self->plan.octaves) + 0.5 / POINTS;
    float taps[2 * SKIRT + 1] = {[SKIRT] = 1};
    if (edge + TRANSITION <= 0.5)
        liquid_firdes_kaiser(2 * SKIRT + 1, (float)(edge + TRANSITION / 2), STOPBAND_DB, 0, taps);
    double at_0 = 0;
    for (int k = 0; k < POINTS; k++) {
        double sum = taps[SKIRT];
        for (int tap = 1; tap <= SKIRT; tap++)
            sum += 2 * taps[SKIRT + tap] * cos(2 * M_PI * k * tap / POINTS);
        at_0 = k == 0 ? sum : at_0;
        self->response[k] = (float)(sum / at_0);
    }
}

static size_t block_input(const channeliser_plan *plan) {
    return ((size_t)HOP << plan->octaves) + 2 * (size_t)channeliser_reach(plan);
}

bool channeliser_create(channeliser *self, const channeliser_plan *plan, const backend_host *host,
                        uint32_t workers) {
    *self = (channeliser){*plan, .scratch_each = 2 * block_input(plan) + 3ULL * POINTS};
    self->scratch = vector_allocate(workers * self->scratch_each, sizeof(cf32));
    if (!self->scratch || !transform_create(&self->forward, host, POINTS << plan->octaves) ||
        !transform_create(&self->inverse, host, POINTS))
        return false;
    design_filter(self);
    return true;
}

void channeliser_destroy(channeliser *self) {
    transform_destroy(&self->forward);
    transform_destroy(&self->inverse);
    free(self->scratch);
    self->scratch = NULL;
}

static number_range input_of(const channeliser_plan *plan, number_range blocks) {
    const int64_t hop = (int64_t)HOP << plan->octaves, reach = channeliser_reach(plan);
    return (number_range){blocks.first * hop - reach, blocks.end * hop + reach};
}

static number_range blocks_of(const channeliser_job *job) {
    return (number_range){job->made.first / HOP, (job->made.end + HOP - 1) / HOP};
}

number_range channeliser_input(const channeliser_plan *plan, const channeliser_job *job) {
    return range_overlap(input_of(plan, blocks_of(job)), job->readable);
}

/* Each M samples have their own background, and the blanker sees M / 4 to either side of them. */
static void blank(const whitening_plan *plan, number_range indices, cf32 *samples) {
    const int64_t size = plan->bins, margin = size / 4;
    for (int64_t first = indices.first + margin; size > 0 && first + size < indices.end;
         first += size) {
        cf32 *own = samples + (first - indices.first);
        const float onset = blanker_onset(plan, blanker_background(plan, own));
        if (blanker_is_needed(own, plan->bins, onset))
            blanker_run(plan, onset, (number_range){first - margin, first + size + margin},
                        (number_range){first, first + size}, own - margin);
    }
}

/* The inverse transform is the forward one between conjugates. */
static void take_bins(const channeliser *self, const cf32 *spectrum, int64_t centre, cf32 *bins) {
    const size_t mask = self->forward.size - 1;
    const float scale = 1 / (float)self->forward.size;
    for (int64_t k = -POINTS / 2; k < POINTS / 2; k++)
        bins[k & (POINTS - 1)] = conjf(spectrum[(size_t)(centre + k) & mask]) * scale;
}

/* The power up to which a bin is taken for noise. The lower quartile of noise is 0.29 of its mean,
 * so one of its bins in a thousand is over this. The quartile is the mean of those of four combs.
 */
static float noise_limit(const cf32 *bins) {
    enum { COMBS = 4, TEETH = 16 };
    float sum = 0;
    for (size_t comb = 0; comb < COMBS; comb++) {
        float powers[TEETH];
        for (size_t i = 0; i < TEETH; i++)
            powers[i] = power_of(bins[(i * COMBS + comb) * POINTS / COMBS / TEETH]);
        sort_powers(powers, TEETH);
        sum += powers[TEETH / 4 - 1];
    }
    return 24 * sum / COMBS;
}

VECTORISED static void filter_bins(const channeliser *self, float limit, cf32 *bins) {
    for (size_t k = 0; k < POINTS; k++) {
        const float power = power_of(bins[k]), noise = power > limit ? limit / power : 1;
        bins[k] *= noise > self->response[k] ? noise : self->response[k];
    }
}

static void write_subbands(const channeliser *self, const channeliser_job *job, int64_t block,
                           uint32_t channel, const cf32 *spectrum, cf32 *scratch) {
    const channeliser_plan *plan = &self->plan;
    const int64_t first = block * HOP - SKIRT;
    const number_range kept =
        range_overlap(job->made, (number_range){block * HOP, (block + 1) * HOP});
    cf32 *bins = scratch, *spare = bins + POINTS, *out = spare + POINTS;
    for (uint32_t number = 0; number < plan->count; number++) {
        const double centre = plan->centres[number] * self->forward.size, nearest = round(centre);
        take_bins(self, spectrum, (int64_t)nearest, bins);
        filter_bins(self, plan->keeps_noise ? noise_limit(bins) : 0, bins);
        transform_between(&self->inverse, bins, spare, bins);
        mix(bins, POINTS, (centre - nearest) / POINTS, out);
        const cf32 turn = (cf32)cexp(
            -2 * M_PI * I * turns_at(plan->centres[number], first * (1LL << plan->octaves)));
        for (size_t k = SKIRT; k < SKIRT + HOP; k++)
            out[k] = conjf(out[k]) * turn;
        const uint32_t row = channel * plan->count + number;
        samples_write(job->to, job->apart ? 0 : row,
                      job->to_origin + row * job->apart + (uint64_t)kept.first, range_count(kept),
                      out + (kept.first - first));
    }
}

typedef struct {
    const channeliser *self;
    const channeliser_job *job;
} shared_job;

static void run_block(void *context, size_t task, uint32_t worker) {
    const shared_job *shared = context;
    const channeliser *self = shared->self;
    const channeliser_job *job = shared->job;
    const uint32_t channels = job->from->searched.channels, channel = task % channels;
    const int64_t block = blocks_of(job).first + (int64_t)(task / channels);
    const number_range all = input_of(&self->plan, (number_range){block, block + 1});
    const number_range there = range_overlap(all, job->readable);
    cf32 *samples = self->scratch + worker * self->scratch_each,
         *spare = samples + range_count(all);
    if (range_count(there) < range_count(all))
        memset(samples, 0, range_count(all) * sizeof *samples);
    if (range_count(there) > 0)
        (void)searched_read(job->from, job->stretch, channel, job->origin + (uint64_t)there.first,
                            range_count(there), samples + (there.first - all.first));
    blank(&self->plan.blanking, all, samples);
    cf32 *spectrum = samples + self->plan.blanking.bins / 4;
    transform_between(&self->forward, spectrum, spare, spectrum);
    write_subbands(self, job, block, channel, spectrum, spare);
}

void channeliser_run(const channeliser *self, const channeliser_job *job, thread_pool *pool) {
    shared_job shared = {self, job};
    const size_t tasks = range_count(blocks_of(job)) * job->from->searched.channels;
    if (pool)
        pool_run(pool, run_block, &shared, tasks,
                 tasks * (self->forward.size + (uint64_t)POINTS * self->plan.count));
    for (size_t task = 0; !pool && task < tasks; task++)
        run_block(&shared, task, 0);
}
