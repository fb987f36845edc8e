/* The fast back end on the CPU: overlap-save, in three rounds of the thread pool.
 *
 *   1. Each segment of input is transformed once, and its window energies become weights.
 *   2. Each strip is correlated at every frequency, keeping the highest score of each lag.
 *   3. The scoreboard reduces the scores to hits.
 *
 * Only |c| matters, so the inverse transform is the forward one, of the conjugate product. */
#include <stdio.h>
#include <string.h>

#include "host_dsp/common/host_backend.h"
#include "host_dsp/common/scoreboard.h"
#include "host_dsp/math/energy.h"
#include "host_dsp/math/mixer.h"
#include "host_dsp/pool.h"

enum {
    SMALLEST_FFT = 256,
    LARGEST_CACHED_FFT = 4096,  /* larger transforms fall out of the first-level cache */
    SAMPLES_PER_WORKER = 32768, /* a job's arrays stay in the second-level cache */
    SCORES_PER_WORKER = 262144,
    TASKS_PER_WORKER = 4,
    MOST_JOB_SAMPLES = 1 << 23,
};

typedef struct {
    cf32 *spare; /* for two transforms */
    float *powers;
    double *energies;
    float *means;
} worker_scratch;

typedef struct {
    host_bank base;
    uint32_t size, hop;
    grid_walk walk;
    transform fft;
    cf32 *references; /* [reference][class][size] */
    cf32 *spectra;    /* [transform][size] */
    float *weights;   /* [transform][hop] */
    uint32_t workers;
    scoreboard board;
    size_t board_size;

    uint32_t plane_bins, planes; /* how this job's grid is split between tasks */
    worker_scratch scratch[];
} cpu_bank;

static int open_backend(const backend_host *host, void **backend, char *device, size_t capacity) {
    const uint32_t workers = pool_workers(host->pool);
    (void)snprintf(device, capacity, "the CPU, %u thread%s", workers, workers == 1 ? "" : "s");
    return host_backend_open(host, backend);
}

/* The size with the least work for each lag. */
static uint32_t choose_size(const bank_plan *plan) {
    const uint64_t least = power_of_two_from(max_u64(plan->length + 1, SMALLEST_FFT));
    uint64_t best = least;
    double best_cost = INFINITY;
    for (uint64_t size = least; size <= 4 * least; size *= 2) {
        const double spill = fmax(0, log2((double)size / LARGEST_CACHED_FFT));
        const double cost = segment_overhead(plan, size, segment_hop(plan, size)) *
                            log2((double)size) * pow(1.2, spill);
        if (cost < best_cost) {
            best = size;
            best_cost = cost;
        }
    }
    return (uint32_t)best;
}

static void close_bank(void *handle) {
    cpu_bank *bank = handle;
    transform_destroy(&bank->fft);
    host_bank_close(&bank->base);
    free(bank->references);
    free(bank);
}

/* Splitting the grid into planes gives every worker tasks when a job has few strips. */
static uint32_t planes_wanted(const cpu_bank *bank, size_t strips) {
    const size_t tasks = bank->workers == 1 ? 1 : (size_t)bank->workers * TASKS_PER_WORKER;
    return (uint32_t)min_u64(divide_up(tasks, strips), bank->base.plan->grid.count);
}

static void lay_out(host_bank *base, arena *from) {
    cpu_bank *bank = (cpu_bank *)base;
    const bank_plan *plan = base->plan;
    const job_limit limit = host_bank_limit(base);
    const size_t segments = segment_count(limit.runs, limit.lags, bank->hop);
    const size_t transforms = segments * plan->channels * plan->looks;
    const uint32_t planes =
        (uint32_t)max_u64(planes_wanted(bank, segments * plan_rows(plan)),
                          divide_up(plan->grid.count, host_bank_plane_bins(base)));
    bank->board_size = (size_t)planes * limit.runs * limit.lags;
    bank->spectra = arena_take(from, transforms * bank->size, sizeof(cf32));
    bank->weights = arena_take(from, transforms * bank->hop, sizeof(float));
    scoreboard_lay_out(&bank->board, base, planes, from);
    for (uint32_t i = 0; i < bank->workers; i++) {
        worker_scratch *own = &bank->scratch[i];
        own->spare = arena_take(from, 2ULL * bank->size, sizeof(cf32));
        own->powers = arena_take(from, bank->size, sizeof(float));
        own->energies = arena_take(from, bank->size + ENERGY_SCRATCH_EXTRA, sizeof(double));
        own->means = arena_take(from, bank->hop, sizeof(float));
    }
}

static void transform_references(cpu_bank *bank, cf32 *in) {
    const bank_plan *plan = bank->base.plan;
    cf32 *spectrum = bank->references;
    for (size_t i = 0; i < plan->references; i++) {
        for (uint32_t bin = 0; bin < bank->walk.classes; bin++, spectrum += bank->size) {
            mix((const cf32 *)plan->waveforms + i * plan->length, plan->length,
                grid_frequency(&plan->grid, bin), in);
            for (uint32_t k = 0; k < plan->length; k++)
                in[k] /= (float)bank->size;
            transform_run(&bank->fft, in, plan->length, spectrum);
        }
    }
}

static bool prepare_references(cpu_bank *bank, bank_shape *shape) {
    const size_t points = (size_t)bank->base.plan->references * bank->walk.classes * bank->size;
    shape->host_bytes += points * sizeof(cf32);
    bank->references = vector_allocate(points, sizeof(cf32));
    cf32 *in = vector_allocate(bank->size, sizeof(cf32));
    const bool planned = in && bank->references &&
                         transform_create(&bank->fft, bank->base.backend->host, bank->size);
    if (planned)
        transform_references(bank, in);
    free(in);
    return planned;
}

/* With few lines to a segment, only many segments give every worker something to do. */
static job_limit limit_for(const cpu_bank *bank, uint32_t planes) {
    const bank_plan *plan = bank->base.plan;
    const uint64_t cached =
        min_u64(SAMPLES_PER_WORKER / plan->channels,
                (uint64_t)SCORES_PER_WORKER * plan->looks / plan_rows(plan) / planes);
    const uint64_t lines = (uint64_t)plan_rows(plan) * plan->grid.count;
    const uint64_t segments =
        lines < (uint64_t)bank->workers * TASKS_PER_WORKER ? bank->workers : 1;
    const uint64_t busy =
        min_u64(segments * bank->hop, MOST_JOB_SAMPLES / plan_rows(plan) / planes);
    return segment_job_limit(plan, bank->hop, max_u64(cached * bank->workers, busy));
}

static int open_bank(void *backend, const bank_plan *plan, void **handle, bank_shape *shape) {
    const uint32_t workers = pool_workers(((host_backend *)backend)->host->pool);
    cpu_bank *bank = calloc(1, sizeof *bank + workers * sizeof *bank->scratch);
    if (!bank)
        return host_backend_out_of_memory(backend, plan);
    bank->base = (host_bank){.backend = backend, .plan = plan, .lay_out = lay_out};
    bank->workers = workers;
    bank->size = plan->fft_size ? plan->fft_size : choose_size(plan);
    bank->hop = segment_hop(plan, bank->size);
    bank->walk = grid_walk_for(&plan->grid, bank->size);
    (void)snprintf(shape->method, sizeof shape->method, "overlap-save, FFT %u", bank->size);
    if (!host_bank_open(&bank->base, limit_for(bank, 1), limit_for(bank, plan_groups(plan)),
                        shape) ||
        !prepare_references(bank, shape)) {
        close_bank(bank);
        return host_backend_out_of_memory(backend, plan);
    }
    *handle = bank;
    return PEAKTAG_OK;
}

static void transform_segment(void *context, size_t number, uint32_t worker) {
    cpu_bank *bank = context;
    const bank_plan *plan = bank->base.plan;
    const worker_scratch *own = &bank->scratch[worker];
    const segment_start from = segment_start_of(plan, bank->base.job, bank->hop, (uint32_t)number);
    const size_t count = min_u64(bank->hop + plan->length - 1, bank->base.job->end - from.position);
    const cf32 *samples =
        count == bank->size ? host_bank_in_place(&bank->base, from.position, count) : NULL;
    if (!samples) {
        cf32 *read = own->spare + bank->size;
        host_bank_read(&bank->base, from.channel, from.position, count, read);
        memset(read + count, 0, (bank->size - count) * sizeof(cf32));
        samples = read;
    }
    energy_weights(samples, count, plan->length, count - plan->length + 1,
                   1.0F / (float)plan->looks, own->energies, bank->weights + number * bank->hop);
    transform_between(&bank->fft, samples, own->spare, bank->spectra + number * bank->size);
}

/* Leaves |c(n, f)|^2 in own->powers. */
static void correlate(const cpu_bank *bank, const worker_scratch *own, size_t reference,
                      size_t number, uint32_t bin) {
    const uint32_t size = bank->size;
    const cf32 *wanted =
        bank->references + (reference * bank->walk.classes + bin % bank->walk.classes) * size;
    transform_product(&bank->fft, wanted, bank->spectra + number * size,
                      grid_walk_shift(bank->walk, bin, size), own->spare, own->powers);
}

VECTORISED static void set_scores(float *restrict scores, const float *restrict powers,
                                  const float *restrict weights, size_t lags) {
    for (size_t n = 0; n < lags; n++)
        scores[n] = score_in_range(powers[n] * weights[n]);
}

VECTORISED static void add_scores(float *restrict scores, const float *restrict powers,
                                  const float *restrict weights, size_t lags) {
    for (size_t n = 0; n < lags; n++)
        scores[n] = score_in_range(scores[n] + powers[n] * weights[n]);
}

VECTORISED static void keep_higher(float *restrict scores, uint16_t *restrict bins,
                                   const float *restrict rivals, uint16_t bin, size_t lags) {
    for (size_t n = 0; n < lags; n++) {
        const float score = scores[n], rival = rivals[n];
        const uint16_t held = bins[n];
        bins[n] = rival > score ? bin : held;
        scores[n] = rival > score ? rival : score;
    }
}

static void search_strip(void *context, size_t task, uint32_t worker) {
    const cpu_bank *bank = context;
    const bank_plan *plan = bank->base.plan;
    const search_job *job = bank->base.job;
    const worker_scratch *own = &bank->scratch[worker];
    const uint32_t plane = (uint32_t)(task % bank->planes), first = plane * bank->plane_bins;
    const segment_strip strip =
        segment_strip_of(plan, job, bank->hop, (uint32_t)(task / bank->planes));
    const size_t place = (size_t)plane * plan_rows(plan) * job->runs * job->lags + strip.place;
    float *scores = bank->board.scores + place;
    uint16_t *bins = bank->board.bins + place;

    for (size_t n = 0; plan->grid.count > 1 && n < strip.lags; n++)
        bins[n] = (uint16_t)first;
    for (uint32_t bin = first; bin < min_u64(first + bank->plane_bins, plan->grid.count); bin++) {
        for (size_t look = 0; look < plan->looks; look++) {
            correlate(bank, own, strip.reference, strip.transform + look, bin);
            (look == 0 ? set_scores : add_scores)(
                bin == first ? scores : own->means, own->powers,
                bank->weights + (strip.transform + look) * bank->hop, strip.lags);
        }
        if (bin > first)
            keep_higher(scores, bins, own->means, (uint16_t)bin, strip.lags);
    }
}

static int start(void *handle, uint32_t slot, const search_job *job) {
    (void)slot;
    cpu_bank *bank = handle;
    if (host_bank_begin(&bank->base, job) < 0)
        return PEAKTAG_ERROR_MEMORY;
    const bank_plan *plan = bank->base.plan;
    thread_pool *pool = bank->base.backend->host->pool;
    const size_t segments = segment_count(job->runs, job->lags, bank->hop);
    const size_t transforms = segments * plan->channels * plan->looks;
    const size_t strips = segments * plan_rows(plan);
    const size_t planes =
        min_u64(planes_wanted(bank, strips), bank->board_size / job->runs / job->lags);
    bank->plane_bins = job_plane_bins(plan, job, planes);
    bank->planes = (uint32_t)divide_up(plan->grid.count, bank->plane_bins);

    pool_run(pool, transform_segment, bank, transforms, transforms * bank->size);
    pool_run(pool, search_strip, bank, strips * bank->planes,
             strips * plan->grid.count * plan->looks * bank->size);
    return scoreboard_report(&bank->board, &bank->base, bank->plane_bins);
}

const backend_table cpu_backend = {
    .version = BACKEND_VERSION,
    .name = "cpu",
    .open = open_backend,
    .attach = host_backend_attach,
    .close = host_backend_close,
    .open_bank = open_bank,
    .close_bank = close_bank,
    .start = start,
    .collect = host_backend_collect,
    .feed = host_backend_feed,
};
