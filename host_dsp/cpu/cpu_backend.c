/* The fast back end on the CPU: overlap-save, in three rounds of the thread pool.
 *
 *   1. Each segment of input is transformed once, and its window energies become weights.
 *   2. Each strip is correlated at every frequency, keeping the highest score of each lag. A
 *      screen may rule most of the frequencies out first.
 *   3. The scoreboard reduces the scores to candidates.
 *
 * Only |c| matters, so the inverse transform is the forward one, of the conjugate product. */
#include <stdio.h>
#include <string.h>

#include "host_dsp/common/scoreboard.h"
#include "host_dsp/cpu/cpu_screen.h"
#include "host_dsp/fft/weights.h"
#include "host_dsp/math/energy.h"
#include "host_dsp/math/mixer.h"

enum {
    SMALLEST_FFT = 256,
    LARGEST_CACHED_FFT = 4096,   /* larger transforms fall out of the first-level cache */
    SAMPLES_PER_WORKER = 32768,  /* a job's arrays stay in the second-level cache */
    WHITENED_PER_WORKER = 60000, /* with its margins, just under a power of two */
    SCORES_PER_WORKER = 262144,
    TASKS_PER_WORKER = 4,
    PADDING = 16, /* floats, which put real and imaginary arrays in different cache sets */
    MOST_JOB_SAMPLES = 1 << 23,
};

_Static_assert(sizeof(cf32) == sizeof(double), "`spare` holds either type");

typedef struct {
    host_bank base;
    uint32_t size, hop;
    grid_walk walk;
    transform fft;
    cpu_screen screen;
    size_t pitch; /* floats in a spectrum's real array, which repeats its start for the shifts */
    float *references; /* [reference][class][real, imaginary][size + PADDING] */
    float *spectra;    /* [transform][real, imaginary][pitch] */
    float *weights;    /* [transform][hop] */
    uint32_t workers;
    scoreboard board;
    size_t board_size;

    uint32_t plane_bins, planes; /* how this job's grid is split between tasks */
    bool has_private_fft; /* no two tasks share a forward FFT, so each does its own, in cache */
    worker_scratch scratch[];
} cpu_bank;

static int open_backend(const backend_host *host, void **backend, char *device, size_t capacity) {
    const uint32_t workers = pool_workers(host->pool);
    (void)snprintf(device, capacity, "the CPU, %u thread%s", workers, workers == 1 ? "" : "s");
    return host_backend_open(host, backend);
}

/* The FFT size with the least work per lag. */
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
    cpu_screen_destroy(&bank->screen);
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
    const job_limit limit = base->limits[base->whitens];
    const size_t segments = segment_count(limit.runs, limit.lags, bank->hop);
    const size_t transforms = segments * plan->channels * segment_transforms(plan);
    const uint32_t planes =
        (uint32_t)max_u64(planes_wanted(bank, segments * plan_rows(plan)),
                          divide_up(plan->grid.count, host_bank_plane_bins(base)));
    bank->board_size = (size_t)planes * limit.runs * limit.lags;
    bank->spectra = arena_take(from, 2 * transforms * bank->pitch, sizeof(float));
    bank->weights = arena_take(from, transforms * bank->hop, sizeof(float));
    scoreboard_lay_out(&bank->board, base, planes, from);
    cpu_screen_lay_out(&bank->screen, transforms, from);
    bank->board.is_kept = arena_take(
        from, planes * segments * plan_rows(plan) + 2ULL * bank->workers * TASKS_PER_WORKER,
        sizeof(bool));
    for (uint32_t i = 0; i < bank->workers; i++) {
        worker_scratch *own = &bank->scratch[i];
        own->spare = arena_take(from, 2ULL * bank->size + ENERGY_SCRATCH_EXTRA, sizeof(cf32));
        own->powers = arena_take(from, bank->size, sizeof(float));
        own->means = arena_take(from, bank->hop, sizeof(float));
        own->highest = arena_take(from, bank->hop, sizeof(float));
        own->limits = arena_take(from, bank->screen.shape.points, sizeof(float));
        own->fixed_work = arena_take(from, fixed_fft_work_bytes(&bank->screen.fixed.fft), 1);
        own->bins = arena_take(from, bank->hop, sizeof(uint32_t));
    }
}

static split_complex reference_of(const cpu_bank *bank, size_t number) {
    float *real = bank->references + 2 * number * (bank->size + PADDING);
    return (split_complex){real, real + bank->size + PADDING};
}

static split_complex spectrum_of(const cpu_bank *bank, size_t number) {
    float *real = bank->spectra + 2 * number * bank->pitch;
    return (split_complex){real, real + bank->pitch};
}

/* `in` has room for three transforms. */
static void transform_references(cpu_bank *bank, cf32 *in) {
    const bank_plan *plan = bank->base.plan;
    const bool screens = bank->screen.shape.stride > 0;
    memset(in, 0, bank->size * sizeof *in);
    for (size_t number = 0; number < (size_t)plan->references * bank->walk.classes; number++) {
        mix((const cf32 *)plan->waveforms + number / bank->walk.classes * plan->length,
            plan->length, grid_frequency(&plan->grid, number % bank->walk.classes), in);
        for (uint32_t k = 0; k < plan->length; k++)
            in[k] /= (float)bank->size;
        transform_split_complex(&bank->fft, in, in + bank->size, reference_of(bank, number));
        if (screens)
            cpu_screen_add_reference(&bank->screen, number, reference_of(bank, number));
    }
    if (screens)
        cpu_screen_finish_references(&bank->screen, in);
}

static bool prepare_references(cpu_bank *bank, bank_shape *shape) {
    const size_t points =
        (size_t)bank->base.plan->references * bank->walk.classes * (bank->size + PADDING);
    shape->host_bytes += points * sizeof(cf32);
    bank->references = vector_allocate(points, sizeof(cf32));
    cf32 *in = vector_allocate(3ULL * bank->size, sizeof(cf32));
    const bool planned = in && bank->references &&
                         transform_create(&bank->fft, bank->base.backend->host, bank->size);
    if (planned)
        transform_references(bank, in);
    free(in);
    return planned;
}

/* Whitened jobs are longer, because each repeats the work on the blocks at its ends. With few row
 * FFTs per segment, a job needs many segments to keep every worker busy. With many channels, no
 * job fits in the cache, and it is better to be longer than what it repeats. */
static job_limit limit_for(const cpu_bank *bank, uint32_t planes) {
    const bank_plan *plan = bank->base.plan;
    const uint64_t cached = min_u64(
        (plan->whitening.at_once ? WHITENED_PER_WORKER : SAMPLES_PER_WORKER) / plan->channels,
        (uint64_t)SCORES_PER_WORKER * plan->periods / plan_rows(plan) / planes);
    const uint64_t row_ffts = (uint64_t)plan_rows(plan) * plan->grid.count;
    const uint64_t segments =
        row_ffts < (uint64_t)bank->workers * TASKS_PER_WORKER ? bank->workers : 1;
    const uint64_t busy =
        min_u64(segments * bank->hop, MOST_JOB_SAMPLES / plan_rows(plan) / planes);
    const uint64_t repeated =
        plan->channels > 1 && plan->whitening.at_once ? (uint64_t)whitened_behind(plan) : 0;
    const uint64_t worth_it =
        min_u64(2 * repeated, 4ULL * MOST_JOB_SAMPLES / plan_rows(plan) / planes);
    return segment_job_limit(plan, bank->hop,
                             max_u64(max_u64(cached * bank->workers, busy), worth_it));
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
    bank->screen = cpu_screen_choose(&bank->base, bank->size);
    const uint64_t widest =
        (uint64_t)(plan->grid.count - 1) / bank->walk.classes * bank->walk.shift;
    const uint64_t wrapped = max_u64(min_u64(widest, bank->size), bank->screen.shape.points);
    bank->pitch = bank->size + divide_up(wrapped, 2ULL * PADDING) * 2 * PADDING + PADDING;
    (void)snprintf(shape->method, sizeof shape->method, "overlap-save, FFT %u", bank->size);
    screen_describe(bank->screen.shape, shape);
    if (bank->screen.is_fixed_point)
        strncat(shape->method, " in 16 bits", sizeof shape->method - strlen(shape->method) - 1);
    if ((bank->screen.shape.stride > 0 && !cpu_screen_create(&bank->screen, shape)) ||
        !host_bank_open(&bank->base, limit_for(bank, 1), limit_for(bank, plan_groups(plan)),
                        shape) ||
        !prepare_references(bank, shape)) {
        close_bank(bank);
        return host_backend_out_of_memory(backend, plan);
    }
    *handle = bank;
    return PEAKTAG_OK;
}

/* Computes the job's forward FFT number `wanted`, and stores it in slot `number`. */
static void transform_into(cpu_bank *bank, const worker_scratch *own, size_t wanted,
                           size_t number) {
    const bank_plan *plan = bank->base.plan;
    const segment_start from = segment_start_of(plan, bank->base.job, bank->hop, (uint32_t)wanted);
    const size_t count = min_u64(bank->hop + plan->length - 1, bank->base.job->end - from.position);
    const cf32 *samples =
        count == bank->size ? host_bank_in_place(&bank->base, from.position, count) : NULL;
    if (!samples) {
        cf32 *read = own->spare + bank->size + ENERGY_SCRATCH_EXTRA;
        host_bank_read(&bank->base, from.channel, from.position, count, read);
        memset(read + count, 0, (bank->size - count) * sizeof(cf32));
        samples = read;
    }
    energy_weights(samples, count, plan->length, count - plan->length + 1,
                   1.0F / (float)plan->periods, (double *)own->spare,
                   bank->weights + number * bank->hop);
    const split_complex spectrum = spectrum_of(bank, number);
    transform_split_complex(&bank->fft, samples, own->spare, spectrum);
    const size_t wrapped = min_u64(bank->pitch - bank->size, bank->size);
    memcpy(spectrum.real + bank->size, spectrum.real, wrapped * sizeof(float));
    memcpy(spectrum.imaginary + bank->size, spectrum.imaginary, wrapped * sizeof(float));
    if (bank->board.hop > 0)
        cpu_screen_prepare(&bank->screen, number, spectrum, bank->weights + number * bank->hop,
                           from.lags);
}

static void transform_segment(void *context, size_t number, uint32_t worker) {
    cpu_bank *bank = context;
    transform_into(bank, &bank->scratch[worker], number, number);
}

VECTORISED static void add_scores(float *restrict scores, const float *restrict powers,
                                  const float *restrict weights, size_t lags) {
    for (size_t n = 0; n < lags; n++)
        scores[n] += powers[n] * weights[n];
}

/* Uses a bit mask, because an `if` would compile to a masked store, which is slow on some CPUs. */
VECTORISED static void keep_higher(float *restrict kept, uint32_t *restrict bins,
                                   const float *restrict scores, uint32_t bin, size_t lags) {
    for (size_t n = 0; n < lags; n++) {
        const float held = kept[n], score = scores[n];
        const uint32_t higher = -(uint32_t)(score > held);
        bins[n] ^= (bins[n] ^ bin) & higher;
        kept[n] = held < score ? score : held;
    }
}

/* A lag's weight is the same at every frequency, so with one period it is applied only here. */
VECTORISED static void finish_scores(float *restrict scores, const float *restrict highest,
                                     const float *restrict weights, size_t lags) {
    for (size_t n = 0; n < lags; n++)
        scores[n] = score_in_range(weights ? highest[n] * weights[n] : highest[n]);
}

/* In silence all frequencies tie, and the first wins. */
VECTORISED static void finish_bins(uint16_t *restrict bins, const uint32_t *restrict kept,
                                   const float *restrict scores, uint32_t first, size_t lags) {
    for (size_t n = 0; n < lags; n++)
        bins[n] = (uint16_t)(first + (kept[n] & -(uint32_t)(scores[n] > 0)));
}

/* Returns one row FFT's |c|^2 or, in a dwell of several periods, its mean scores. */
static const float *measure_row_fft(const cpu_bank *bank, const worker_scratch *own,
                                    segment_strip strip, uint32_t bin) {
    const size_t periods = bank->base.plan->periods;
    const split_complex reference =
        reference_of(bank, (size_t)strip.reference * bank->walk.classes + bin % bank->walk.classes);
    const size_t shift = grid_walk_shift(bank->walk, bin, bank->size);
    strip.transform += segment_code_doppler_offset(bank->base.plan, bin);
    if (periods > 1)
        memset(own->means, 0, strip.lags * sizeof(float));
    for (size_t period = 0; period < periods; period++) {
        const split_complex input =
            split_complex_from(spectrum_of(bank, strip.transform + period), shift);
        transform_product(&bank->fft, reference, input, own->spare, own->powers);
        if (periods > 1)
            add_scores(own->means, own->powers,
                       bank->weights + (strip.transform + period) * bank->hop, strip.lags);
    }
    return periods > 1 ? own->means : own->powers;
}

/* Sets the screen's limits for the frequencies that share `bin`'s code Doppler and group. */
static screened_strip begin_screening(const cpu_bank *bank, const worker_scratch *own,
                                      segment_strip strip, uint32_t bin) {
    const bank_plan *plan = bank->base.plan;
    strip.transform += segment_code_doppler_offset(plan, bin);
    const screened_strip made = {strip, spectrum_of(bank, strip.transform), 2 * bank->pitch,
                                 bank->weights + (size_t)strip.transform * bank->hop, own};
    cpu_screen_set_limits(&bank->screen, &made, bin);
    return made;
}

static void screen_block(void *context, size_t task, uint32_t worker) {
    cpu_bank *bank = context;
    const uint32_t strip = (uint32_t)(task / cpu_screen_blocks(&bank->screen));
    const screened_strip own = {segment_strip_of(bank->base.plan, bank->base.job, bank->hop, strip),
                                .scratch = &bank->scratch[worker]};
    cpu_screen_block(&bank->screen, &own, task);
}

static void screen_in_16_bits(cpu_bank *bank, size_t strips) {
    const size_t tasks = strips * cpu_screen_blocks(&bank->screen);
    pool_run(bank->base.backend->host->pool, screen_block, bank, tasks,
             tasks * FIXED_LANES * bank->screen.shape.points / 3);
}

static void search_strip(void *context, size_t task, uint32_t worker) {
    cpu_bank *bank = context;
    const bank_plan *plan = bank->base.plan;
    const search_job *job = bank->base.job;
    const worker_scratch *own = &bank->scratch[worker];
    const uint32_t plane = (uint32_t)(task % bank->planes), first = plane * bank->plane_bins;
    const uint32_t count = (uint32_t)min_u64(bank->plane_bins, plan->grid.count - first);
    segment_strip strip = segment_strip_of(plan, job, bank->hop, (uint32_t)(task / bank->planes));
    if (bank->has_private_fft) {
        transform_into(bank, own, strip.transform, worker);
        strip.transform = worker;
    }
    const bool in_16_bits = bank->board.hop > 0 && bank->screen.is_fixed_point,
               in_floats = bank->board.hop > 0 && bank->screen.is_float;
    screened_strip screened = {0};
    uint32_t code_doppler = UINT32_MAX; /* that it has the limits of */

    const float *highest = NULL;
    for (uint32_t i = 0; i < count; i++) {
        if (in_16_bits && !cpu_screen_has_kept(&bank->screen, task / bank->planes, first + i))
            continue;
        if (in_floats && plan_code_doppler_of(plan, first + i) != code_doppler) {
            code_doppler = plan_code_doppler_of(plan, first + i);
            screened = begin_screening(bank, own, strip, first + i);
        }
        if (in_floats && !cpu_screen_keeps(&bank->screen, &screened, first + i))
            continue;
        if (!highest && plan->grid.count > 1) {
            memset(own->highest, 0, strip.lags * sizeof(float));
            memset(own->bins, 0, strip.lags * sizeof(uint32_t));
        }
        highest = measure_row_fft(bank, own, strip, first + i);
        if (plan->grid.count > 1) {
            keep_higher(own->highest, own->bins, highest, i, strip.lags);
            highest = own->highest;
        }
    }
    if (bank->board.hop > 0)
        bank->board.is_kept[task] = highest != NULL;
    if (!highest)
        return;
    const size_t place = (size_t)plane * plan_rows(plan) * job->runs * job->lags + strip.place;
    float *scores = bank->board.scores + place;
    finish_scores(scores, highest,
                  plan->periods > 1 ? NULL : bank->weights + (size_t)strip.transform * bank->hop,
                  strip.lags);
    if (plan->grid.count > 1)
        finish_bins(bank->board.bins + place, own->bins, scores, first, strip.lags);
}

static int start(void *handle, uint32_t slot, const search_job *job) {
    (void)slot;
    cpu_bank *bank = handle;
    if (host_bank_begin(&bank->base, job) < 0)
        return PEAKTAG_ERROR_MEMORY;
    const bank_plan *plan = bank->base.plan;
    thread_pool *pool = bank->base.backend->host->pool;
    const size_t segments = segment_count(job->runs, job->lags, bank->hop);
    const size_t transforms = segments * plan->channels * segment_transforms(plan);
    const size_t strips = segments * plan_rows(plan);
    const size_t planes =
        min_u64(planes_wanted(bank, strips), bank->board_size / job->runs / job->lags);
    bank->plane_bins = job_plane_bins(plan, job, planes);
    bank->planes = (uint32_t)divide_up(plan->grid.count, bank->plane_bins);

    const bool screens = job_is_screened(plan, job, bank->screen.shape, bank->hop);
    const bool in_16_bits = screens && bank->screen.is_fixed_point;
    bank->board.hop = screens ? bank->hop : 0;
    if (bank->board.hop > 0 && bank->base.whitens) {
        cfar_begin(&bank->base.cfar, true);
        cfar_measure(&bank->base.cfar);
    }
    bank->has_private_fft = plan->references * segment_transforms(plan) * bank->planes == 1 &&
                            transforms >= bank->workers && !in_16_bits;
    if (!bank->has_private_fft)
        pool_run(pool, transform_segment, bank, transforms, transforms * bank->size);
    if (in_16_bits)
        screen_in_16_bits(bank, strips);
    pool_run(pool, search_strip, bank, strips * bank->planes,
             strips * plan->grid.count * plan->periods * bank->size);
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
    .channels = &host_channels,
    .cross = &host_cross,
};
