/* A live reference's delay-Doppler map on the CPU, as backend/cross.h defines it. */
#include <string.h>

#include "host_dsp/common/host_backend.h"
#include "host_dsp/common/host_notch.h"
#include "host_dsp/math/dc.h"
#include "host_dsp/math/energy.h"
#include "host_dsp/math/mixer.h"

/* Batches in a task, which then writes whole cache lines of the map; and lags in a task. */
enum { BATCHES_EACH = 8, LAGS_EACH = 16, WORK_ARRAYS = 4 };

typedef struct {
    const host_backend *backend;
    const cross_plan *plan;
    transform segment_fft, batch_fft, doppler_fft;
    size_t longest; /* of the three transforms */
    size_t pitch;   /* between the map's lags; padded, so that they fall in different cache sets */
    size_t work_each;
    char *memory;
    host_notch notch;
    cf32 *block, *residual, *map, *work;
    float *task_sums; /* [task][bin] */
    lag_summary *lags;
    batch_energy *energies;
    cf32 *cells;
    size_t cell_room;

    const cross_job *job;
    uint64_t non_finite;
} host_map;

static size_t lag_tasks(const cross_plan *plan) {
    return divide_up(plan->lags, LAGS_EACH);
}

static size_t lay_out(host_map *self, arena from) {
    const cross_plan *plan = self->plan;
    self->block = arena_take(&from, plan->length, sizeof(cf32));
    self->residual = arena_take(&from, cross_span(plan), sizeof(cf32));
    self->map = arena_take(&from, plan->lags * self->pitch, sizeof(cf32));
    self->work =
        arena_take(&from, pool_workers(self->backend->host->pool) * self->work_each, sizeof(cf32));
    self->task_sums = arena_take(&from, lag_tasks(plan) * plan->bins, sizeof(float));
    self->lags = arena_take(&from, plan->lags, sizeof *self->lags);
    self->energies = arena_take(&from, plan->batches, sizeof *self->energies);
    return from.used;
}

static void close_map(void *handle) {
    host_map *self = handle;
    transform_destroy(&self->segment_fft);
    transform_destroy(&self->batch_fft);
    transform_destroy(&self->doppler_fft);
    host_notch_free(&self->notch);
    free(self->cells);
    free(self->memory);
    free(self);
}

static int out_of_memory(const backend_host *host) {
    return host->fail(PEAKTAG_ERROR_MEMORY,
                      "out of memory for a live reference; give it fewer lags or frequencies");
}

static int open_map(void *backend, const cross_plan *plan, void **handle, cross_shape *shape) {
    const backend_host *host = ((host_backend *)backend)->host;
    host_map *self = calloc(1, sizeof *self);
    if (!self)
        return out_of_memory(host);
    *self = (host_map){backend, plan, .pitch = plan->bins + BATCHES_EACH,
                       .longest = max_u64(max_u64(plan->size, plan->filter_size), plan->bins)};
    self->work_each = WORK_ARRAYS * self->longest + (size_t)BATCHES_EACH * plan->lags;
    const size_t bytes = lay_out(self, (arena){0});
    self->memory = vector_allocate(bytes, 1);
    const size_t for_lines = host_notch_make(&self->notch, host, plan->length, cross_span(plan));
    if (!self->memory || !for_lines ||
        !transform_create(&self->segment_fft, host, plan->filter_size) ||
        !transform_create(&self->batch_fft, host, plan->size) ||
        !transform_create(&self->doppler_fft, host, plan->bins)) {
        close_map(self);
        return out_of_memory(host);
    }
    lay_out(self, (arena){self->memory});
    *shape = (cross_shape){.host_bytes = bytes + for_lines};
    *handle = self;
    return PEAKTAG_OK;
}

static cf32 *work_array(const host_map *self, uint32_t worker, size_t number) {
    return self->work + worker * self->work_each + number * self->longest;
}

/* Reads samples from a position, with 0 for those outside `begin` ... `end`. */
static void read_within(const host_map *self, uint32_t channel, uint64_t position, size_t count,
                        uint64_t begin, uint64_t end, cf32 *out) {
    const size_t first = min_u64(max_u64(begin, position) - position, count);
    const size_t last = max_u64(min_u64(max_u64(end, position) - position, count), first);
    memset(out, 0, first * sizeof *out);
    memset(out + last, 0, (count - last) * sizeof *out);
    if (last > first)
        searched_read(&self->backend->rings, self->job->stretch, channel, position + first,
                      last - first, out + first);
}

/* The forward transform of a conjugate is the conjugate of the inverse. */
VECTORISED static void conjugate_product(const cf32 *restrict a, const cf32 *restrict b,
                                         size_t count, cf32 *restrict out) {
    for (size_t k = 0; k < count; k++)
        out[k] = conjf(a[k] * b[k]);
}

VECTORISED static void subtract_conjugate(const cf32 *restrict values, size_t count, cf32 factor,
                                          cf32 *restrict from) {
    for (size_t k = 0; k < count; k++)
        from[k] -= factor * conjf(values[k]);
}

VECTORISED static void cross_product(const cf32 *restrict residual, const cf32 *restrict block,
                                     size_t count, float scale, cf32 *restrict out) {
    for (size_t k = 0; k < count; k++)
        out[k] = conjf(residual[k]) * block[k] * scale;
}

VECTORISED static power_sums sum_powers(const cf32 *samples, size_t count) {
    double energy = 0, squares = 0;
#pragma omp simd reduction(+ : energy, squares)
    for (size_t k = 0; k < count; k++) {
        const double power = power_of(samples[k]);
        energy += power;
        squares += power * power;
    }
    return (power_sums){energy, squares};
}

static void read_batch(void *context, size_t batch, uint32_t worker) {
    (void)worker;
    host_map *self = context;
    const size_t start = batch * self->plan->batch;
    const size_t count = cross_batch_length(self->plan, (uint32_t)batch);
    read_within(self, self->plan->channel, self->job->block + start, count, 0, UINT64_MAX,
                self->block + start);
    self->energies[batch].raw = energy_of(self->block + start, count);
}

static void make_residual(void *context, size_t segment, uint32_t worker) {
    host_map *self = context;
    const cross_plan *plan = self->plan;
    const cross_job *job = self->job;
    const size_t start = segment * cross_hop(plan), size = plan->filter_size;
    const uint64_t position = cross_first(job) + start;
    const size_t count = min_u64(cross_hop(plan), cross_span(plan) - start);
    read_within(self, job->channel, position, count, job->from, job->to, self->residual + start);
    const uint64_t from = max_u64(job->from, position), to = min_u64(job->to, position + count);
    if (job->filters == 0 || from >= to)
        return;

    cf32 *spectrum = work_array(self, worker, 0), *filtered = work_array(self, worker, 1),
         *spare = work_array(self, worker, 2);
    read_within(self, plan->channel, cross_segment_start(plan, job, (uint32_t)segment), size,
                job->begin, job->end, spectrum);
    transform_between(&self->segment_fft, spectrum, spare, spectrum);
    for (uint32_t i = 0; i < job->filters; i++) {
        conjugate_product(spectrum, (const cf32 *)job->responses + i * size, size, filtered);
        transform_between(&self->segment_fft, filtered, spare, filtered);
        const cf32 *output = filtered + plan->taps - 1 + (from - position);
        const double frequency = job->frequencies[i];
        if (frequency != 0)
            mix(output, to - from, -frequency, spare);
        subtract_conjugate(
            frequency != 0 ? spare : output, to - from,
            (cf32)cexp(2 * M_PI * I * frequency * (double)(int64_t)(from - job->block)),
            self->residual + start + (from - position));
    }
}

/* Returns the conjugate of a batch's correlation at each lag, in one of the worker's arrays. */
static const cf32 *correlate_batch(host_map *self, uint32_t batch, uint32_t worker) {
    const cross_plan *plan = self->plan;
    const cross_job *job = self->job;
    const size_t start = (size_t)batch * plan->batch, count = cross_batch_length(plan, batch);
    const size_t reached = count + plan->lags - 1;
    cf32 *block = work_array(self, worker, 0), *residual = work_array(self, worker, 1),
         *product = work_array(self, worker, 2), *spare = work_array(self, worker, 3);
    memcpy(block, self->block + start, count * sizeof(cf32));
    memset(block + count, 0, (plan->size - count) * sizeof(cf32));
    memcpy(residual, self->residual + start, reached * sizeof(cf32));
    memset(residual + reached, 0, (plan->size - reached) * sizeof(cf32));
    batch_energy *sums = &self->energies[batch];
    if (job->channel == plan->channel)
        sums->block = sum_powers(block, count);
    sums->residual = sum_powers(residual, count);
    if (batch == plan->batches - 1)
        sums->residual.squares = sum_powers(residual, reached).squares;
    if (job->centre != 0) {
        mix(block, count, job->centre, spare);
        vector_scale(memcpy(block, spare, count * sizeof(cf32)), count,
                     (cf32)cexp(2 * M_PI * I * job->centre * (double)start));
    }
    transform_between(&self->batch_fft, block, spare, block);
    transform_between(&self->batch_fft, residual, spare, residual);
    cross_product(residual, block, plan->size, job->scale / (float)plan->size, product);
    transform_between(&self->batch_fft, product, spare, product);
    return product;
}

static void correlate_batches(void *context, size_t task, uint32_t worker) {
    host_map *self = context;
    const cross_plan *plan = self->plan;
    const size_t first = task * BATCHES_EACH, lags = plan->lags;
    const size_t count = min_u64(BATCHES_EACH, plan->batches - first);
    cf32 *rows = work_array(self, worker, WORK_ARRAYS);
    for (size_t i = 0; i < count; i++)
        memcpy(rows + i * lags, correlate_batch(self, (uint32_t)(first + i), worker),
               lags * sizeof(cf32));
    for (size_t lag = 0; lag < lags; lag++)
        for (size_t i = 0; i < count; i++)
            self->map[lag * self->pitch + first + i] = conjf(rows[i * lags + lag]);
}

/* Writes the cells' powers, adds them to the sums, and returns their total and the highest. */
VECTORISED static lag_summary take_powers(const cf32 *restrict cells, size_t count,
                                          float *restrict powers, float *restrict sums) {
    float total = 0, top = 0;
#pragma omp simd reduction(+ : total) reduction(max : top)
    for (size_t k = 0; k < count; k++) {
        powers[k] = power_of(cells[k]);
        sums[k] += powers[k];
        total += powers[k];
        top = powers[k] > top ? powers[k] : top;
    }
    return (lag_summary){.sum = total, .top = top};
}

static void transform_lags(void *context, size_t task, uint32_t worker) {
    host_map *self = context;
    const cross_plan *plan = self->plan;
    float *sums = self->task_sums + task * plan->bins;
    float *powers = (float *)work_array(self, worker, 1);
    memset(sums, 0, plan->bins * sizeof *sums);
    for (size_t lag = task * LAGS_EACH; lag < min_u64((task + 1) * LAGS_EACH, plan->lags); lag++) {
        cf32 *cells = self->map + lag * self->pitch;
        memset(cells + plan->batches, 0, (plan->bins - plan->batches) * sizeof *cells);
        transform_between(&self->doppler_fft, cells, work_array(self, worker, 0), cells);
        lag_summary own = take_powers(cells, plan->bins, powers, sums);
        own.change = power_of(self->residual[lag + plan->length]) - power_of(self->residual[lag]);
        for (uint32_t row = 0; row < plan->rows; row++) {
            const float power = powers[((uint32_t)plan->first_bin + row) & (plan->bins - 1)];
            if (power > own.highest)
                own = (lag_summary){power, row, own.sum, own.top, own.change};
        }
        self->lags[lag] = own;
    }
}

static int scan(void *handle, const cross_job *job) {
    host_map *self = handle;
    const cross_plan *plan = self->plan;
    thread_pool *pool = self->backend->host->pool;
    self->job = job;
    const uint32_t from = cross_before(plan, job, job->from), to = cross_before(plan, job, job->to);
    if (job->channel == plan->channel) {
        pool_run(pool, read_batch, self, plan->batches, plan->length);
        host_notch_run(&self->notch, self->block, plan->length, true);
        memset(self->residual, 0, from * sizeof(cf32));
        memcpy(self->residual + from, self->block + from, (to - from) * sizeof(cf32));
        memset(self->residual + to, 0, (cross_span(plan) - to) * sizeof(cf32));
    } else {
        pool_run(pool, make_residual, self, cross_segments(plan),
                 cross_span(plan) * (1 + job->filters));
        host_notch_run(&self->notch, self->residual + from, to - from, false);
    }
    pool_run(pool, correlate_batches, self, divide_up(plan->batches, BATCHES_EACH),
             3ULL * plan->batches * plan->size);
    pool_run(pool, transform_lags, self, lag_tasks(plan), (uint64_t)plan->lags * plan->bins);
    for (size_t task = 1; task < lag_tasks(plan); task++)
        for (size_t bin = 0; bin < plan->bins; bin++)
            self->task_sums[bin] += self->task_sums[task * plan->bins + bin];
    self->non_finite =
        samples_count_non_finite(&self->backend->rings.searched, job->fresh, job->end);
    return PEAKTAG_OK;
}

static int peek(void *handle, const map_area *areas, uint32_t count) {
    host_map *self = handle;
    const size_t needed = (size_t)count * areas->lags * areas->bins;
    if (needed > self->cell_room) {
        free(self->cells);
        self->cells = vector_allocate(needed, sizeof(cf32));
        self->cell_room = self->cells ? needed : 0;
        if (!self->cells)
            return out_of_memory(self->backend->host);
    }
    cf32 *out = self->cells;
    for (const map_area *area = areas; area < areas + count; area++)
        for (size_t lag = area->lag; lag < area->lag + area->lags; lag++)
            for (uint32_t i = 0; i < area->bins; i++)
                *out++ = self->map[lag * self->pitch +
                                   (((uint32_t)area->bin + i) & (self->plan->bins - 1))];
    return PEAKTAG_OK;
}

static int collect(void *handle, cross_result *result) {
    const host_map *self = handle;
    const cf32 *last = self->block + self->plan->length - self->plan->ends;
    *result = (cross_result){self->lags,       self->task_sums,
                             self->energies,   {(const float *)self->block, (const float *)last},
                             self->non_finite, (const float *)self->cells};
    return PEAKTAG_OK;
}

const cross_table host_cross = {open_map, scan, peek, collect, close_map};
