/* The search in other noise than white: how fast it is, and how often it is wrong. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "tools/bench/rows.h"

enum { SYMBOL = 4, FALSE_REFERENCES = 2048, FALSE_DUE = 100, CHUNK = 1 << 20 };

typedef struct {
    const char *name;
    workload_plan plan;
    feeding by;
} air_row;

typedef struct {
    double rate, cores;
} effort;

static effort effort_of(const bench *self, workload_plan plan, feeding by) {
    plan.settings = &self->settings;
    workload load = workload_open(&plan);
    const double start = seconds_now();
    const clock_t before = clock();
    const double rate = measure_rate(&load, by, self->seconds);
    const effort all = {rate / 1e6,
                        (double)(clock() - before) / CLOCKS_PER_SEC / (seconds_now() - start)};
    workload_close(&load);
    return all;
}

static double rate_with(const bench *self, air_row row, const char *setting) {
    char own[128];
    (void)snprintf(own, sizeof own, "%s %s", row.plan.own, setting);
    row.plan.own = own;
    return effort_of(self, row.plan, row.by).rate;
}

static void compare_noises(const bench *self, air_row row, bool on_gpu) {
    const measured white = {"white noise", effort_of(self, row.plan, row.by).rate};
    print_rates((measured){row.name, white.figure},
                (measured){"threshold = 0.5", rate_with(self, row, "threshold=0.5")}, "MS/s");
    print_rates((measured){"  remove_dc", rate_with(self, row, "remove_dc=true")}, white, "MS/s");
    double cores = 0;
    for (row.plan.noise = NOISE_WHITE + 1; row.plan.noise < NOISE_KINDS; row.plan.noise++) {
        char name[64];
        (void)snprintf(name, sizeof name, "  %s", noise_name(row.plan.noise));
        const effort own = effort_of(self, row.plan, row.by);
        print_rates((measured){name, own.rate}, white, "MS/s");
        cores = fmax(cores, own.cores);
    }
    if (on_gpu)
        print_figure("the most of the host that is busy", cores, "cores");
}

void bench_air(const bench *self) {
    static const air_row on_gpu[] = {
        {"bank 32 x 1024 x 41",
         {NULL, "backend=cuda", 32, 1024, 41, .symbol = SYMBOL},
         FEED_BY_COMMIT},
        {"preamble 256, commit",
         {NULL, "backend=cuda", 1, 256, 1, .symbol = SYMBOL},
         FEED_BY_COMMIT},
    };
    static const air_row on_cpu[] = {
        {"cpu, bank 32 x 1024 x 41", {NULL, "backend=cpu", 32, 1024, 41, .symbol = SYMBOL}},
        {"cpu, one thread, 1024 x 41",
         {NULL, "backend=cpu threads=1", 1, 1024, 41, .symbol = SYMBOL}},
        {"cpu, preamble 256", {NULL, "backend=cpu", 1, 256, 1, .symbol = SYMBOL}},
        {"cpu, one thread, preamble 256",
         {NULL, "backend=cpu threads=1", 1, 256, 1, .symbol = SYMBOL}},
    };
    for (size_t i = 0; self->baselines && i < sizeof on_gpu / sizeof *on_gpu; i++)
        compare_noises(self, on_gpu[i], true);
    for (size_t i = 0; i < sizeof on_cpu / sizeof *on_cpu; i++)
        compare_noises(self, on_cpu[i], false);
}

static int take_peaks(peaktag *instance, int64_t timeout_us) {
    peaktag_event events[64];
    peaktag_output out = {
        .size = sizeof out, .events = events, .max_events = 64, .event_size = sizeof *events};
    const int code = peaktag_pull(instance, &out, timeout_us);
    require(code);
    return code;
}

/* No noise comes twice. Returns the peaks for each sample and reference. */
static double false_rate(workload *load, noise_kind kind, size_t chunks) {
    float complex *samples = allocate(CHUNK, sizeof *samples);
    require(peaktag_reset(load->instance));
    for (size_t chunk = 0; chunk < chunks; chunk++) {
        noise_fill(samples, CHUNK, kind, (chunk + 3) << 32);
        for (size_t done = 0, taken = 0; done < CHUNK; done += taken) {
            require(peaktag_push(load->instance, samples + done, CHUNK - done, &taken));
            take_peaks(load->instance, taken > 0 ? 0 : PEAKTAG_FOREVER);
        }
    }
    require(peaktag_drain(load->instance));
    while (take_peaks(load->instance, PEAKTAG_FOREVER) == PEAKTAG_OK)
        continue;
    free(samples);
    peaktag_get_info(load->instance, &load->info);
    return (double)load->info.peaks / (double)load->info.samples / load->info.references;
}

void bench_false(const bench *self) {
    const setting_text given = setting_of(&self->settings, "pfa");
    const double pfa = *given.text ? strtod(given.text, NULL) : 1e-9;
    const size_t chunks = (size_t)ceil(FALSE_DUE / pfa / FALSE_REFERENCES / CHUNK);
    for (uint32_t length = 1024; length >= 256; length /= 4) {
        workload load;
        require(workload_try_open(&load,
                                  &(workload_plan){&self->settings, "format=cf32", FALSE_REFERENCES,
                                                   length, 1, .symbol = SYMBOL}));
        printf("false peaks: %d references of %u symbols, %.3g lags in all, %.0f due\n",
               FALSE_REFERENCES, length / SYMBOL, (double)chunks * CHUNK * FALSE_REFERENCES,
               pfa * (double)chunks * CHUNK * FALSE_REFERENCES);
        for (noise_kind kind = NOISE_WHITE; kind < NOISE_KINDS; kind++)
            print_figure(noise_name(kind), false_rate(&load, kind, chunks) / pfa, "of pfa");
        workload_close(&load);
    }
}
