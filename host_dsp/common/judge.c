#include "host_dsp/common/judge.h"

#include <string.h>

#include "host_dsp/math/samples.h"
#include "host_dsp/math/spectra.h"
#include "host_dsp/pool.h"

enum { CHUNK_SAMPLES = 2048 };

bool judge_create(judge *self, const weigher *of) {
    self->weigher = of;
    return transform_create(&self->fft, of->host, of->plan->weighing.snapshot);
}

void judge_destroy(judge *self) {
    transform_destroy(&self->fft);
}

static size_t chunk_snapshots(const judge *self) {
    return max_u64(2ULL * CHUNK_SAMPLES / self->fft.size, SPECTRA_AT_ONCE);
}

/* A chunk's samples, and then room to work on them. */
static size_t scratch_each(const judge *self) {
    return (chunk_snapshots(self) + 3 + SPECTRA_AT_ONCE) * self->fft.size;
}

void judge_lay_out(judge *self, weighing_room room, arena *from) {
    const bank_plan *plan = self->weigher->plan;
    self->chunks = divide_up(room.snapshots, chunk_snapshots(self));
    self->snapshots = self->chunks * chunk_snapshots(self);
    self->totals = arena_take(from, plan->channels * self->snapshots, sizeof(float));
    self->through =
        arena_take(from, self->snapshots * plan->channels * plan_shapes(plan), sizeof(float));
    self->wanted = arena_take(from, plan->channels * self->chunks, sizeof *self->wanted);
    self->scratch = arena_take(from, scratch_each(self) * pool_workers(self->weigher->host->pool),
                               sizeof(cf32));
}

typedef struct {
    uint32_t channel;
    size_t first, count; /* of its snapshots */
    const cf32 *samples;
    cf32 *spare;
} chunk;

static chunk read_chunk(const judge *self, size_t task, uint32_t worker) {
    const weigher *from = self->weigher;
    const size_t first = task / from->plan->channels * chunk_snapshots(self);
    const uint32_t channel = (uint32_t)(task % from->plan->channels);
    const size_t count =
        min_u64(chunk_snapshots(self), range_count(from->extent.snapshots) - first);
    const int64_t step = self->fft.size / 2,
                  start = (from->extent.snapshots.first + (int64_t)first) * step;
    const number_range all = {start, start + ((int64_t)count + 1) * step};
    const number_range there = range_overlap(all, from->extent.weighed);
    const uint64_t position = from->job->origin + (uint64_t)there.first;
    cf32 *samples = self->scratch + worker * scratch_each(self);
    chunk own = {channel, first, count, samples, samples + (count + 1) * self->fft.size / 2};
    const cf32 *in_place = weigher_in_place(from, position, range_count(all));
    if (in_place && range_count(there) == range_count(all)) {
        own.samples = in_place;
        return own;
    }
    memset(samples, 0, range_count(all) * sizeof *samples);
    if (range_count(there) > 0)
        samples_read(&from->weighed, channel, position, range_count(there),
                     samples + (there.first - start));
    return own;
}

static void add_up_chunk(void *context, size_t task, uint32_t worker) {
    judge *self = context;
    const chunk own = read_chunk(self, task, worker);
    spectra_totals(own.samples, self->weigher->plan->weighing.hann, self->fft.size, own.count,
                   (float *)own.spare, self->totals + own.channel * self->snapshots + own.first);
    atomic_store_explicit(&self->wanted[task], self->measures_all, memory_order_relaxed);
}

static void measure_chunk(void *context, size_t task, uint32_t worker) {
    const judge *self = context;
    if (!atomic_load_explicit(&self->wanted[task], memory_order_relaxed))
        return;
    const bank_plan *plan = self->weigher->plan;
    const chunk own = read_chunk(self, task, worker);
    const size_t size = self->fft.size, shapes = plan_shapes(plan);
    float *powers = (float *)(own.spare + 2 * size);
    float *through = self->through + own.channel * shapes * self->snapshots + own.first;
    for (size_t first = 0; first < own.count; first += SPECTRA_AT_ONCE) {
        for (size_t i = 0; i < SPECTRA_AT_ONCE; i++)
            transform_windowed(&self->fft,
                               own.samples + min_u64(first + i, own.count - 1) * size / 2,
                               plan->weighing.hann, own.spare, powers + i * size);
        for (size_t shape = 0; shape < shapes; shape++)
            spectra_dots(powers, plan->weighing.shapes + shape * size, size,
                         through + shape * self->snapshots + first);
    }
}

static void run_on_chunks(judge *self, pool_task *task) {
    const weigher *from = self->weigher;
    const size_t chunks = divide_up(range_count(from->extent.snapshots), chunk_snapshots(self));
    pool_run(from->host->pool, task, self, chunks * from->plan->channels,
             range_count(from->extent.weighed) * from->plan->channels / 2);
}

void judge_begin(judge *self, bool all) {
    self->measures_all = all || self->weigher->plan->looks > 1;
    run_on_chunks(self, add_up_chunk);
}

void judge_measure(judge *self) {
    run_on_chunks(self, measure_chunk);
}

/* The indices of a tile's first and last steps. */
static number_range steps_under(const judge *self, job_tile tile) {
    const bank_plan *plan = self->weigher->plan;
    const search_job *job = self->weigher->job;
    return (number_range){
        step_index(plan, job, tile.run, step_of(plan, job, tile.run, tile.start + tile.from)),
        step_index(plan, job, tile.run, step_of(plan, job, tile.run, tile.start + tile.to - 1))};
}

static number_range snapshots_under(const judge *self, number_range steps, uint32_t windows) {
    const weigher *from = self->weigher;
    const step_snapshots first = step_snapshots_at(from->plan, &from->extent, steps.first, windows);
    const step_snapshots last = step_snapshots_at(from->plan, &from->extent, steps.end, 0);
    return (number_range){range_count(first.before) > 0 ? first.before.first : first.outer.first,
                          last.outer.end};
}

static block_band band_in(const judge *self, size_t block, uint32_t row, uint32_t group) {
    const bank_plan *plan = self->weigher->plan;
    return self->weigher->bands[(block * plan_rows(plan) + row) * plan->weighing.groups + group];
}

/* The highest of the steps' powers is wanted, and a running sum would lose a quiet one's digits. */
VECTORISED static float highest_sum(const float *values, size_t count, size_t each) {
    enum { AT_ONCE = 16 };
    float highest = 0;
    for (size_t first = 0; first + each <= count; first += AT_ONCE) {
        const size_t sums = min_u64(AT_ONCE, count + 1 - each - first);
        float sum[AT_ONCE] = {0};
        for (size_t k = 0; k < each; k++)
            for (size_t i = 0; i < sums; i++)
                sum[i] += values[first + i + k];
        for (size_t i = 0; i < AT_ONCE; i++)
            highest = sum[i] > highest ? sum[i] : highest;
    }
    return highest;
}

float judge_floor(const judge *self, job_tile tile, number_range groups) {
    const weigher *from = self->weigher;
    const bank_plan *plan = from->plan;
    if (plan->looks > 1)
        return 0;
    const number_range steps = steps_under(self, tile), under = snapshots_under(self, steps, 0);
    const size_t each = range_count(step_snapshots_at(plan, &from->extent, steps.end, 0).outer);
    const float *totals = self->totals + tile.row / plan->references * self->snapshots;
    const float power = sample_power(
        &plan->weighing, highest_sum(totals + under.first, range_count(under), each), each);
    float steady = INFINITY;
    for (size_t block = step_block(plan, &from->extent, steps.first);
         block <= step_block(plan, &from->extent, steps.end); block++)
        for (int64_t group = groups.first; group < groups.end; group++)
            steady = fminf(steady, band_in(self, block, tile.row, (uint32_t)group).steady);
    return 0.9999F * floor_share(steady, power) *
           white_bar(plan, from->job, &plan->weighing.bands[tile.row % plan->references]);
}

void judge_want(judge *self, job_tile tile) {
    const bank_plan *plan = self->weigher->plan;
    const uint32_t windows = plan->weighing.bands[tile.row % plan->references].windows;
    const number_range under = snapshots_under(self, steps_under(self, tile), windows);
    for (size_t i = (size_t)under.first / chunk_snapshots(self);
         i <= (size_t)(under.end - 1) / chunk_snapshots(self); i++)
        atomic_store_explicit(&self->wanted[i * plan->channels + tile.row / plan->references], true,
                              memory_order_relaxed);
}

VECTORISED step_bar judge_bar(const judge *self, uint32_t row, uint32_t run, uint32_t group,
                              uint32_t step) {
    const weigher *from = self->weigher;
    const bank_plan *plan = from->plan;
    const size_t block = step_block(plan, &from->extent, step_index(plan, from->job, run, step));
    const snapshot_powers powers = {self->through + ((size_t)row * plan->weighing.groups + group) *
                                                        self->snapshots,
                                    self->totals + row / plan->references * self->snapshots};
    return bar_of(plan, from->job, &from->extent, &plan->weighing.bands[row % plan->references],
                  band_in(self, block, row, group), powers, run, step);
}
