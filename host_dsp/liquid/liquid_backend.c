/* The reference back end: the definition, written out with liquid-dsp's matched filters. For each
 * frequency it mixes the input down, filters it, and divides the power by the window's energy. */
#include <complex.h> /* before liquid.h, which looks for it */
#include <liquid/liquid.h>
#include <stdio.h>
#include <string.h>

#include "host_dsp/common/scoreboard.h"
#include "host_dsp/fft/weights.h"
#include "host_dsp/math/energy.h"
#include "host_dsp/math/mixer.h"

enum { SHORTEST_BLOCK = 256, BLOCKS_PER_JOB = 8 };

typedef struct {
    host_bank base;
    uint32_t block;        /* samples that a filter takes at a time */
    fftfilt_cccf *filters; /* one for each reference */
    cf32 *input, *mixed, *filtered;
    double *energies;
    float *weights;
    float *means; /* [reference][lag]: score(n, f) at one frequency, averaged over the periods */
    scoreboard board;
} liquid_bank;

static int open_backend(const backend_host *host, void **backend, char *device, size_t capacity) {
    (void)snprintf(device, capacity, "liquid-dsp %s, 1 thread", liquid_libversion());
    return host_backend_open(host, backend);
}

static void close_bank(void *handle) {
    liquid_bank *bank = handle;
    planner_lock(bank->base.backend->host);
    for (uint32_t i = 0; bank->filters && i < bank->base.plan->references; i++)
        if (bank->filters[i])
            fftfilt_cccf_destroy(bank->filters[i]);
    planner_unlock(bank->base.backend->host);
    host_bank_close(&bank->base);
    free((void *)bank->filters);
    free(bank);
}

/* A matched filter's taps are the reference, reversed and conjugated. */
static void create_filters(liquid_bank *bank, cf32 *taps) {
    const bank_plan *plan = bank->base.plan;
    planner_lock(bank->base.backend->host);
    for (size_t i = 0; i < plan->references; i++) {
        const cf32 *waveform = (const cf32 *)plan->waveforms + i * plan->length;
        for (uint32_t k = 0; k < plan->length; k++)
            taps[k] = conjf(waveform[plan->length - 1 - k]);
        bank->filters[i] = fftfilt_cccf_create(taps, plan->length, bank->block);
    }
    planner_unlock(bank->base.backend->host);
}

static void lay_out(host_bank *base, arena *from) {
    liquid_bank *bank = (liquid_bank *)base;
    const size_t lags = base->limits[base->whitens].lags,
                 samples = lags + base->plan->length + bank->block;
    bank->input = arena_take(from, samples, sizeof(cf32));
    bank->mixed = arena_take(from, samples, sizeof(cf32));
    bank->filtered = arena_take(from, samples, sizeof(cf32));
    bank->energies = arena_take(from, samples + ENERGY_SCRATCH_EXTRA, sizeof(double));
    bank->weights = arena_take(from, lags, sizeof(float));
    bank->means = arena_take(from, lags * base->plan->references, sizeof(float));
    scoreboard_lay_out(&bank->board, base, base->whitens ? base->plan->whitening.groups : 1, from);
}

static int open_bank(void *backend, const bank_plan *plan, void **handle, bank_shape *shape) {
    liquid_bank *bank = calloc(1, sizeof *bank);
    if (!bank)
        return host_backend_out_of_memory(backend, plan);
    bank->base = (host_bank){.backend = backend, .plan = plan, .lay_out = lay_out};
    bank->block = (uint32_t)power_of_two_from(max_u64(plan->length, SHORTEST_BLOCK));
    const job_limit limit =
        segment_job_limit(plan, bank->block, (uint64_t)BLOCKS_PER_JOB * bank->block);
    (void)snprintf(shape->method, sizeof shape->method, "fftfilt_cccf, FFT %u", 2 * bank->block);

    /* A filter keeps its taps, an overlap, and three arrays of its FFT's size. */
    shape->host_bytes += sizeof(cf32) * plan->references * (plan->length + 7ULL * bank->block);
    bank->filters = calloc(plan->references, sizeof(fftfilt_cccf));
    cf32 *taps = bank->filters ? vector_allocate(plan->length, sizeof(cf32)) : NULL;
    if (!taps || !host_bank_open(&bank->base, limit, limit, shape)) {
        free(taps);
        close_bank(bank);
        return host_backend_out_of_memory(backend, plan);
    }
    create_filters(bank, taps);
    free(taps);
    *handle = bank;
    return PEAKTAG_OK;
}

/* Adds one period's share of score(n, f) to the means of every reference. */
static void add_period(liquid_bank *bank, uint32_t channel, uint64_t position, size_t lags,
                       double frequency) {
    const bank_plan *plan = bank->base.plan;
    const size_t count = lags + plan->length - 1;
    host_bank_read(&bank->base, channel, position, count, bank->input);
    energy_weights(bank->input, count, plan->length, lags, 1.0F / (float)plan->periods,
                   bank->energies, bank->weights);
    mix(bank->input, count, -frequency, bank->mixed);
    memset(bank->mixed + count, 0, bank->block * sizeof(cf32));

    for (size_t i = 0; i < plan->references; i++) {
        fftfilt_cccf_reset(bank->filters[i]);
        for (size_t done = 0; done < count; done += bank->block)
            fftfilt_cccf_execute(bank->filters[i], bank->mixed + done, bank->filtered + done);
        /* A matched filter's output for a window comes at the window's last sample. */
        const cf32 *correlation = bank->filtered + plan->length - 1;
        for (size_t n = 0; n < lags; n++)
            bank->means[i * lags + n] += power_of(correlation[n]) * bank->weights[n];
    }
}

static void search_run(liquid_bank *bank, const search_job *job, uint32_t channel, uint32_t run) {
    const bank_plan *plan = bank->base.plan;
    const uint32_t plane_bins = host_bank_plane_bins(&bank->base);
    for (uint32_t bin = 0; bin < plan->grid.count; bin++) {
        memset(bank->means, 0, (size_t)plan->references * job->lags * sizeof(float));
        for (uint32_t period = 0; period < plan->periods; period++)
            add_period(
                bank, channel,
                job_doppler_position(plan, job, run, period, plan_code_doppler_of(plan, bin)),
                job->lags, grid_frequency(&plan->grid, bin));

        for (size_t i = 0; i < plan->references; i++) {
            const size_t row =
                ((size_t)bin / plane_bins * plan->channels + channel) * plan->references + i;
            const size_t place = (row * job->runs + run) * job->lags;
            for (size_t n = 0; n < job->lags; n++) {
                const float score = score_in_range(bank->means[i * job->lags + n]);
                if (bin % plane_bins == 0 || score > bank->board.scores[place + n]) {
                    bank->board.scores[place + n] = score;
                    bank->board.bins[place + n] = (uint16_t)bin;
                }
            }
        }
    }
}

static int start(void *handle, uint32_t slot, const search_job *job) {
    (void)slot;
    liquid_bank *bank = handle;
    if (host_bank_begin(&bank->base, job) < 0)
        return PEAKTAG_ERROR_MEMORY;
    for (uint32_t channel = 0; channel < bank->base.plan->channels; channel++)
        for (uint32_t run = 0; run < job->runs; run++)
            search_run(bank, job, channel, run);
    return scoreboard_report(&bank->board, &bank->base, host_bank_plane_bins(&bank->base));
}

const backend_table liquid_backend = {
    .version = BACKEND_VERSION,
    .name = "liquid",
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
