#include "host_dsp/common/cfar_estimator.h"

#include <string.h>

#include "host_dsp/math/spectra.h"

enum { CHUNK_SAMPLES = 2048, BATCHES_PER_TASK = 64 };

bool cfar_create(cfar_estimator *self, const whitener *of) {
    const lane_passes *passes = lane_fft_passes(STEPS_AT_ONCE);
    self->whitener = of;
    self->plan = of->plan;
    self->fft = lane_fft_take(of->plan->whitening.snapshot * passes->lanes, passes);
    return self->fft != NULL;
}

void cfar_destroy(cfar_estimator *self) {
    if (self->fft)
        lane_fft_give_back(self->fft);
}

static size_t snapshot_size(const cfar_estimator *self) {
    return self->fft->tables.rows;
}

static size_t chunk_snapshots(const cfar_estimator *self) {
    return max_u64(2ULL * CHUNK_SAMPLES / snapshot_size(self), self->fft->passes->lanes);
}

/* A worker's scratch: the FFT's work area, and then a chunk's samples. */
static size_t scratch_each(const cfar_estimator *self) {
    return (self->fft->passes->lanes + chunk_snapshots(self) / 2 + 1) * snapshot_size(self);
}

void cfar_lay_out(cfar_estimator *self, job_limit limit, arena *from) {
    const bank_plan *plan = self->plan;
    const whitening_room room = whitening_room_for(plan, limit);
    self->chunks = divide_up(room.snapshots, chunk_snapshots(self));
    self->snapshots = self->chunks * chunk_snapshots(self);
    self->batches = divide_up(room.steps / limit.runs, STEPS_AT_ONCE);
    const size_t snapshots = self->snapshots * plan->channels,
                 batches = self->batches * limit.runs * plan_rows(plan);
    self->totals = arena_take(from, snapshots + STEPS_AT_ONCE, sizeof(float));
    self->through = arena_take(from, snapshots * plan_shapes(plan) + STEPS_AT_ONCE, sizeof(float));
    self->wanted = arena_take(from, plan->channels * self->chunks, sizeof *self->wanted);
    self->thresholds = arena_take(from, batches * plan->whitening.groups, sizeof *self->thresholds);
    self->wanted_thresholds = arena_take(from, batches, sizeof *self->wanted_thresholds);
    self->scratch = arena_take(from, scratch_each(self) * pool_workers(self->whitener->host->pool),
                               sizeof(cf32));
}

typedef struct {
    uint32_t channel;
    size_t first, count; /* snapshots */
    const cf32 *samples;
    cf32 *spare;
} chunk;

static chunk read_chunk(const cfar_estimator *self, size_t task, uint32_t worker) {
    const whitener *from = self->whitener;
    const size_t first = task / self->plan->channels * chunk_snapshots(self);
    const uint32_t channel = (uint32_t)(task % self->plan->channels);
    const size_t lanes = self->fft->passes->lanes;
    const size_t count =
        min_u64(chunk_snapshots(self),
                divide_up(range_count(from->extent.snapshots) - first, lanes) * lanes);
    const int64_t step = step_lags(&self->plan->whitening),
                  start = (from->extent.snapshots.first + (int64_t)first) * step;
    const number_range all = {start, start + ((int64_t)count + 1) * step};
    const number_range there = range_overlap(all, from->extent.whitened);
    const uint64_t position = from->job->origin + (uint64_t)there.first;
    cf32 *spare = self->scratch + worker * scratch_each(self),
         *samples = spare + lanes * snapshot_size(self);
    const cf32 *in_place = range_count(there) == range_count(all)
                               ? whitened_in_place(&from->samples, position, range_count(all))
                               : NULL;
    if (in_place)
        return (chunk){channel, first, count, in_place, spare};
    memset(samples, 0, range_count(all) * sizeof *samples);
    if (range_count(there) > 0)
        whitened_read(&from->samples, channel, position, range_count(there),
                      samples + (there.first - start));
    return (chunk){channel, first, count, samples, spare};
}

static void add_up_chunk(void *context, size_t task, uint32_t worker) {
    cfar_estimator *self = context;
    const chunk own = read_chunk(self, task, worker);
    spectra_totals(own.samples, self->plan->whitening.hann, snapshot_size(self), own.count,
                   (float *)own.spare, self->totals + own.channel * self->snapshots + own.first);
    atomic_store_explicit(&self->wanted[task], self->measures_all, memory_order_relaxed);
}

static void measure_chunk(void *context, size_t task, uint32_t worker) {
    const cfar_estimator *self = context;
    if (!atomic_load_explicit(&self->wanted[task], memory_order_relaxed))
        return;
    const bank_plan *plan = self->plan;
    const chunk own = read_chunk(self, task, worker);
    const size_t shapes = plan_shapes(plan);
    float *through = self->through + own.channel * shapes * self->snapshots + own.first;
    for (size_t first = 0; first < own.count; first += self->fft->passes->lanes) {
        const cf32 *samples = own.samples + first * snapshot_size(self) / 2;
        const snapshot_task some = {samples, plan->whitening.hann, plan->whitening.shapes,
                                    shapes,  through + first,      self->snapshots};
        self->fft->passes->snapshots(&self->fft->tables, &some, own.spare);
    }
}

static size_t job_batches(const cfar_estimator *self) {
    return self->batches * self->whitener->job->runs * plan_rows(self->plan);
}

static void set_batch(const cfar_estimator *self, size_t batch) {
    const whitener *from = self->whitener;
    const bank_plan *plan = from->plan;
    const uint32_t groups = plan->whitening.groups;
    const uint32_t step = (uint32_t)(batch % self->batches) * STEPS_AT_ONCE;
    const uint32_t run = (uint32_t)(batch / self->batches % from->job->runs);
    const size_t row = batch / self->batches / from->job->runs;
    if (step > step_of(plan, from->job, run, from->job->lags - 1))
        return;
    const row_noise noise = {plan,
                             from->job,
                             &from->extent,
                             &plan->whitening.bands[row % plan->references],
                             from->bands + row * groups,
                             (size_t)plan_rows(plan) * groups,
                             {self->through + row * groups * self->snapshots,
                              self->totals + row / plan->references * self->snapshots},
                             self->snapshots};
    cfar_thresholds_from(&noise, run, step, &self->thresholds[batch * groups]);
}

static void set_thresholds(void *context, size_t task, uint32_t worker) {
    (void)worker;
    const cfar_estimator *self = context;
    const size_t end = min_u64((task + 1) * BATCHES_PER_TASK, job_batches(self));
    for (size_t batch = task * BATCHES_PER_TASK; batch < end; batch++)
        if (atomic_load_explicit(&self->wanted_thresholds[batch], memory_order_relaxed))
            set_batch(self, batch);
}

static void run_on_chunks(cfar_estimator *self, pool_task *task) {
    const whitener *from = self->whitener;
    const size_t chunks = divide_up(range_count(from->extent.snapshots), chunk_snapshots(self));
    pool_run(from->host->pool, task, self, chunks * self->plan->channels,
             range_count(from->extent.whitened) * self->plan->channels / 2);
}

void cfar_begin(cfar_estimator *self, bool all) {
    self->measures_all = all || self->plan->periods > 1;
    for (size_t batch = 0, end = job_batches(self); batch < end; batch++)
        atomic_store_explicit(&self->wanted_thresholds[batch], all, memory_order_relaxed);
    run_on_chunks(self, add_up_chunk);
}

/* A threshold costs about as much as transforming four samples. */
void cfar_measure(cfar_estimator *self) {
    run_on_chunks(self, measure_chunk);
    pool_run(self->whitener->host->pool, set_thresholds, self,
             divide_up(job_batches(self), BATCHES_PER_TASK),
             job_batches(self) * self->plan->whitening.groups * STEPS_AT_ONCE * 4);
}

/* The indices of the first and the last of those steps of a run. `end` is inclusive. */
static number_range indices_of(const cfar_estimator *self, uint32_t run, number_range steps) {
    const search_job *job = self->whitener->job;
    return (number_range){step_index(self->plan, job, run, (uint32_t)steps.first),
                          step_index(self->plan, job, run, (uint32_t)steps.end - 1)};
}

static number_range snapshots_under(const cfar_estimator *self, number_range steps,
                                    uint32_t windows) {
    const whitener *from = self->whitener;
    const step_snapshots first = step_snapshots_at(from->plan, &from->extent, steps.first, windows);
    const step_snapshots last = step_snapshots_at(from->plan, &from->extent, steps.end, 0);
    return (number_range){range_count(first.before) > 0 ? first.before.first : first.outer.first,
                          last.outer.end};
}

float cfar_floor(const cfar_estimator *self, job_lag_frame frame, number_range groups) {
    const whitener *from = self->whitener;
    const bank_plan *plan = from->plan;
    if (plan->periods > 1)
        return 0;
    const number_range steps = indices_of(self, frame.run, lag_frame_steps(self, frame));
    const number_range under = snapshots_under(self, steps, 0);
    const size_t each = range_count(step_snapshots_at(plan, &from->extent, steps.end, 0).outer);
    const float *totals = self->totals + frame.row / plan->references * self->snapshots;
    const float power = highest_sum(totals + under.first, range_count(under), each) *
                        sample_power(&plan->whitening, each);
    float steady = INFINITY;
    for (size_t block = step_block(plan, &from->extent, steps.first);
         block <= step_block(plan, &from->extent, steps.end); block++) {
        const block_band *bands =
            from->bands + (block * plan_rows(plan) + frame.row) * plan->whitening.groups;
        for (int64_t group = groups.first; group < groups.end; group++)
            steady = smaller(bands[group].steady, steady);
    }
    const reference_band *band = &plan->whitening.bands[frame.row % plan->references];
    return 0.9999F * floor_share(steady, power) * white_noise_threshold(plan, from->job, band);
}

void cfar_want(cfar_estimator *self, job_lag_frame frame) {
    const bank_plan *plan = self->plan;
    const uint32_t windows = plan->whitening.bands[frame.row % plan->references].windows;
    const number_range steps = lag_frame_steps(self, frame);
    const number_range under = snapshots_under(self, indices_of(self, frame.run, steps), windows);
    for (size_t i = (size_t)under.first / chunk_snapshots(self);
         i <= (size_t)(under.end - 1) / chunk_snapshots(self); i++)
        atomic_store_explicit(&self->wanted[i * plan->channels + frame.row / plan->references],
                              true, memory_order_relaxed);
    const size_t run = (size_t)frame.row * self->whitener->job->runs + frame.run;
    atomic_bool *batches = self->wanted_thresholds + run * self->batches;
    for (int64_t i = steps.first / STEPS_AT_ONCE; i <= (steps.end - 1) / STEPS_AT_ONCE; i++)
        atomic_store_explicit(&batches[i], true, memory_order_relaxed);
}
