/* The fast back end on the CPU: overlap-save on FFTW and VOLK, in three rounds of the thread pool.
 *
 *   1. Each segment of input is transformed once, and its window energies become weights.
 *   2. Each strip is correlated at every frequency, keeping the highest score of each lag.
 *   3. The scoreboard reduces the scores to hits.
 *
 * Only |c| matters, so the inverse transform is the forward one, of the conjugate product. */
#include <complex.h> /* before fftw3.h, which then uses C's complex type */
#include <fftw3.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <volk/volk.h>

#include "host_dsp/common/host_backend.h"
#include "host_dsp/common/scoreboard.h"
#include "host_dsp/math/energy.h"
#include "host_dsp/math/mixer.h"
#include "host_dsp/math/samples.h"
#include "host_dsp/pool.h"

enum {
    SMALLEST_FFT = 256,
    LARGEST_CACHED_FFT = 4096,    /* larger transforms fall out of the first-level cache */
    LARGEST_MEASURED_FFT = 32768, /* measuring a larger one would take seconds */
    SAMPLES_PER_WORKER = 32768,   /* a job's arrays stay in the second-level cache */
    SCORES_PER_WORKER = 262144,
    TASKS_PER_WORKER = 4,
    MOST_JOB_SAMPLES = 1 << 23,
};

typedef struct {
    cf32 *in, *out;
    double *energies;
    float *means;
} worker_scratch;

typedef struct {
    host_bank base;
    uint32_t size, hop;
    grid_walk walk;
    fftwf_plan fft;
    cf32 *references; /* [reference][class][size] */
    cf32 *spectra;    /* [transform][size] */
    float *weights;   /* [transform][hop] */
    uint32_t workers;
    scoreboard board;
    size_t board_size;

    const search_job *job;
    uint32_t plane_bins, planes; /* how this job's grid is split between tasks */
    atomic_bool may_have_non_finite;
    worker_scratch scratch[];
} cpu_bank;

static int open_backend(const backend_host *host, void **backend, char *device, size_t capacity) {
    const uint32_t workers = pool_workers(host->pool);
    (void)snprintf(device, capacity, "%s, %u thread%s", fftwf_version, workers,
                   workers == 1 ? "" : "s");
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
    if (bank->fft) {
        planner_lock(bank->base.backend->host);
        fftwf_destroy_plan(bank->fft);
        planner_unlock(bank->base.backend->host);
    }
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
    const size_t segments = segment_count(base->limit.runs, base->limit.lags, bank->hop);
    const size_t transforms = segments * plan->channels * plan->looks;
    const uint32_t planes = planes_wanted(bank, segments * plan_rows(plan));
    bank->board_size = (size_t)planes * base->limit.runs * base->limit.lags;
    bank->spectra = arena_take(from, transforms * bank->size, sizeof(cf32));
    bank->weights = arena_take(from, transforms * bank->hop, sizeof(float));
    scoreboard_lay_out(&bank->board, base, planes, from);
    for (uint32_t i = 0; i < bank->workers; i++) {
        worker_scratch *own = &bank->scratch[i];
        own->in = arena_take(from, bank->size, sizeof(cf32));
        own->out = arena_take(from, bank->size, sizeof(cf32));
        own->energies = arena_take(from, bank->size + ENERGY_SCRATCH_EXTRA, sizeof(double));
        own->means = arena_take(from, bank->hop, sizeof(float));
    }
}

static bool plan_fft(cpu_bank *bank, cf32 *in) {
    const unsigned effort = bank->size <= LARGEST_MEASURED_FFT ? FFTW_MEASURE : FFTW_ESTIMATE;
    planner_lock(bank->base.backend->host);
    bank->fft = fftwf_plan_dft_1d((int)bank->size, in, bank->references, FFTW_FORWARD,
                                  effort | FFTW_DESTROY_INPUT);
    planner_unlock(bank->base.backend->host);
    return bank->fft != NULL;
}

static void transform_references(cpu_bank *bank, cf32 *in) {
    const bank_plan *plan = bank->base.plan;
    cf32 *spectrum = bank->references;
    for (size_t i = 0; i < plan->references; i++) {
        for (uint32_t bin = 0; bin < bank->walk.classes; bin++, spectrum += bank->size) {
            mix((const cf32 *)plan->waveforms + i * plan->length, plan->length,
                grid_frequency(&plan->grid, bin), in);
            for (uint32_t k = 0; k < bank->size; k++)
                in[k] = k < plan->length ? in[k] / (float)bank->size : 0;
            fftwf_execute_dft(bank->fft, in, spectrum);
        }
    }
}

static bool prepare_references(cpu_bank *bank, bank_shape *shape) {
    const size_t points = (size_t)bank->base.plan->references * bank->walk.classes * bank->size;
    shape->host_bytes += points * sizeof(cf32);
    bank->references = vector_allocate(points, sizeof(cf32));
    cf32 *in = vector_allocate(bank->size, sizeof(cf32));
    const bool planned = in && bank->references && plan_fft(bank, in);
    if (planned)
        transform_references(bank, in);
    free(in);
    return planned;
}

/* With few lines to a segment, only many segments give every worker something to do. */
static uint64_t job_samples(const cpu_bank *bank) {
    const bank_plan *plan = bank->base.plan;
    const uint64_t cached = min_u64(SAMPLES_PER_WORKER / plan->channels,
                                    (uint64_t)SCORES_PER_WORKER * plan->looks / plan_rows(plan));
    const uint64_t lines = (uint64_t)plan_rows(plan) * plan->grid.count;
    const uint64_t segments =
        lines < (uint64_t)bank->workers * TASKS_PER_WORKER ? bank->workers : 1;
    return max_u64(cached * bank->workers,
                   min_u64(segments * bank->hop, MOST_JOB_SAMPLES / plan_rows(plan)));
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
    host_bank_shape(&bank->base, segment_job_limit(plan, bank->hop, job_samples(bank)), shape);
    (void)snprintf(shape->method, sizeof shape->method, "overlap-save, FFT %u", bank->size);
    if (!prepare_references(bank, shape)) {
        close_bank(bank);
        return host_backend_out_of_memory(backend, plan);
    }
    *handle = bank;
    return PEAKTAG_OK;
}

static void transform_segment(void *context, size_t transform, uint32_t worker) {
    cpu_bank *bank = context;
    const bank_plan *plan = bank->base.plan;
    const worker_scratch *own = &bank->scratch[worker];
    const segment_start from = segment_start_of(plan, bank->job, bank->hop, (uint32_t)transform);
    const size_t count = min_u64(bank->hop + plan->length - 1, bank->job->end - from.position);
    if (samples_read(&bank->base.backend->rings.searched, from.channel, from.position, count,
                     own->in) > 0)
        atomic_store(&bank->may_have_non_finite, true);
    memset(own->in + count, 0, (bank->size - count) * sizeof(cf32));
    energy_weights(own->in, count, plan->length, count - plan->length + 1,
                   1.0F / (float)plan->looks, own->energies, bank->weights + transform * bank->hop);
    fftwf_execute_dft(bank->fft, own->in, bank->spectra + transform * bank->size);
}

/* Leaves conj(c(n, f)), up to a phase, in own->out. */
static void correlate(const cpu_bank *bank, const worker_scratch *own, size_t reference,
                      size_t transform, uint32_t bin) {
    const uint32_t size = bank->size, shift = grid_walk_shift(bank->walk, bin, size);
    const cf32 *input = bank->spectra + transform * size;
    const cf32 *wanted =
        bank->references + (reference * bank->walk.classes + bin % bank->walk.classes) * size;
    volk_32fc_x2_multiply_conjugate_32fc(own->in, wanted, input + shift, size - shift);
    if (shift > 0)
        volk_32fc_x2_multiply_conjugate_32fc(own->in + size - shift, wanted + size - shift, input,
                                             shift);
    fftwf_execute_dft(bank->fft, own->in, own->out);
}

VECTORISED static void set_scores(float *restrict scores, const cf32 *restrict correlation,
                                  const float *restrict weights, size_t lags) {
    for (size_t n = 0; n < lags; n++)
        scores[n] = score_in_range(power_of(correlation[n]) * weights[n]);
}

VECTORISED static void add_scores(float *restrict scores, const cf32 *restrict correlation,
                                  const float *restrict weights, size_t lags) {
    for (size_t n = 0; n < lags; n++)
        scores[n] = score_in_range(scores[n] + power_of(correlation[n]) * weights[n]);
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
    const search_job *job = bank->job;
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
                bin == first ? scores : own->means, own->out,
                bank->weights + (strip.transform + look) * bank->hop, strip.lags);
        }
        if (bin > first)
            keep_higher(scores, bins, own->means, (uint16_t)bin, strip.lags);
    }
}

static int start(void *handle, uint32_t slot, const search_job *job) {
    (void)slot;
    cpu_bank *bank = handle;
    if (host_bank_borrow(&bank->base) < 0)
        return PEAKTAG_ERROR_MEMORY;
    const bank_plan *plan = bank->base.plan;
    const host_backend *backend = bank->base.backend;
    thread_pool *pool = backend->host->pool;
    const size_t segments = segment_count(job->runs, job->lags, bank->hop);
    const size_t transforms = segments * plan->channels * plan->looks;
    const size_t strips = segments * plan_rows(plan);
    const size_t planes =
        min_u64(planes_wanted(bank, strips), bank->board_size / job->runs / job->lags);
    bank->job = job;
    bank->plane_bins = (uint32_t)divide_up(plan->grid.count, planes);
    bank->planes = (uint32_t)divide_up(plan->grid.count, bank->plane_bins);
    atomic_store(&bank->may_have_non_finite, job->fresh < job_look_position(plan, job, 0, 0));

    pool_run(pool, transform_segment, bank, transforms, transforms * bank->size);
    pool_run(pool, search_strip, bank, strips * bank->planes,
             strips * plan->grid.count * plan->looks * bank->size);
    const int code = scoreboard_report(&bank->board, &bank->base, job, bank->planes);
    if (atomic_load(&bank->may_have_non_finite))
        bank->base.result.non_finite =
            samples_count_non_finite(&backend->rings.searched, job->fresh, job->end);
    return code;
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
