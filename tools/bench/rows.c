#include "tools/bench/rows.h"

#include <liquid/liquid.h>
#include <math.h>
#include <sys/resource.h>

enum { BANK_REFERENCES = 32, BANK_LENGTH = 1024, BANK_FREQUENCIES = 41 };
#define BANK_CELLS (BANK_REFERENCES * BANK_FREQUENCIES) /* for each sample */

void print_ratio(measured own, measured baseline, const char *unit, double ratio) {
    printf("%-38s %8.4g %-9s %-22s %8.4g %7.2fx\n", own.name, own.figure, unit, baseline.name,
           baseline.figure, ratio);
}

void print_rates(measured own, measured baseline, const char *unit) {
    print_ratio(own, baseline, unit, own.figure / baseline.figure);
}

void print_figure(const char *name, double figure, const char *unit) {
    printf("  %-36s %8.4g %s\n", name, figure, unit);
}

/* In MS/s. */
static measured rate_of(const bench *self, const char *name, workload_plan plan, feeding by) {
    plan.settings = &self->settings;
    workload load = workload_open(&plan);
    const double rate = measure_rate(&load, by, self->seconds);
    workload_close(&load);
    return (measured){name, rate / 1e6};
}

typedef struct {
    double rate, mebibytes, open_seconds, idling;
} footprint;

static footprint measure_footprint(const bench *self, workload_plan plan) {
    plan.settings = &self->settings;
    const uint64_t before = self->baselines->device_bytes_in_use();
    workload load = workload_open(&plan);
    footprint all = {.rate = measure_rate(&load, plan.satellites ? FEED_BY_PUSH : FEED_BY_COMMIT,
                                          self->seconds)};
    all.mebibytes = ((double)self->baselines->device_bytes_in_use() - (double)before) / (1 << 20);
    all.open_seconds = load.open_seconds;
    all.idling = measure_idling();
    workload_close(&load);
    return all;
}

static void print_footprint(footprint all) {
    print_figure("device memory", all.mebibytes, "MiB");
    print_figure("open", all.open_seconds, "s");
    print_figure("idle", 100 * all.idling, "% of a core");
}

workload_plan bank_with(const char *own) {
    return (workload_plan){NULL, own, BANK_REFERENCES, BANK_LENGTH, BANK_FREQUENCIES};
}

workload_plan preamble_with(const char *own) {
    return (workload_plan){NULL, own, 1, 256, 1};
}

static measured cells_of(const bench *self, const char *name, workload_plan plan, feeding by) {
    return (measured){name, rate_of(self, name, plan, by).figure * BANK_CELLS / 1e3};
}

static workload_plan narrowband(const char *own, uint32_t length, uint32_t symbol) {
    return (workload_plan){NULL, own, BANK_REFERENCES, length, BANK_FREQUENCIES, .symbol = symbol};
}

static void compare_cells(const bench *self, const char *name, workload_plan plan, feeding by,
                          measured baseline) {
    print_rates(cells_of(self, name, plan, by), baseline, "G cells/s");
}

void bench_bank(const bench *self) {
    const char *const gpu = "backend=cuda";
    const footprint all = measure_footprint(self, bank_with(gpu));
    const measured own = {"bank 32 x 1024 x 41", all.rate * BANK_CELLS / 1e9};
    const measured graph = {
        "cuFFT in a graph",
        self->baselines->bank_rate(BANK_REFERENCES, BANK_LENGTH, BANK_FREQUENCIES) / 1e9};
    const measured unscreened = cells_of(self, "flat, screen = false",
                                         bank_with("backend=cuda screen=false"), FEED_BY_COMMIT);
    print_rates(own, graph, "G cells/s");
    print_rates(own, unscreened, "G cells/s");
    const workload_plan cufft = bank_with("backend=cuda cuda.path=cufft");
    print_rates(own, cells_of(self, "cuda.path = cufft", cufft, FEED_BY_COMMIT), "G cells/s");
    print_footprint(all);
    compare_cells(self, "the same at 4 samples a symbol", narrowband(gpu, BANK_LENGTH, 4),
                  FEED_BY_COMMIT, graph);
    compare_cells(self, "32 x 8192 x 41 at 64 a symbol", narrowband(gpu, 8192, 64), FEED_BY_COMMIT,
                  unscreened);
    compare_cells(self, "the same with screen = false",
                  narrowband("backend=cuda screen=false", 8192, 64), FEED_BY_COMMIT, unscreened);
}

void bench_lengths(const bench *self) {
    workload_plan plan = bank_with("");
    const measured alike = cells_of(self, "one length", plan, FEED_BY_COMMIT);
    plan.shorter = 8;
    compare_cells(self, "bank of 32 different lengths", plan, FEED_BY_COMMIT, alike);
    const workload_plan brief = {NULL, "", 16, 16, 21};
    const double cells = rate_of(self, "", brief, FEED_BY_COMMIT).figure * 16 * 21 / 1e3;
    print_rates((measured){"bank 16 x 16 x 21", cells}, alike, "G cells/s");
}

#define GPS_SEARCH                                                                                 \
    "sample_rate=4.092e6 frequency.min=-10e3 frequency.max=10e3 frequency.step=500 "               \
    "integrate.period=4092 integrate.count=10 references=({waveform=\"gps-ca\";id=\"1-32\"})"

static workload_plan sky_of(const char *own, uint32_t satellites) {
    return (workload_plan){.own = own, .satellites = satellites, .periods = 10, .doppler = 15.2e3};
}

static void compare_with_real_time(const bench *self, const char *name, workload_plan plan) {
    const footprint all = measure_footprint(self, plan);
    print_rates((measured){name, all.rate / 1e6}, (measured){"real time", 4.092}, "MS/s");
    print_footprint(all);
}

void bench_gps(const bench *self) {
    compare_with_real_time(self, "gps, 8 of 32 in view", sky_of("backend=cuda " GPS_SEARCH, 8));
}

void bench_sky(const bench *self) {
    const workload_plan whole = {
        .own = "backend=cuda sample_rate=4.092e6 frequency.min=-5e3 frequency.max=5e3 "
               "integrate.time=0.02 references=({waveform=\"gps-ca\";id=\"1-32\"},"
               "{waveform=\"galileo-e1\";id=\"1-36\"},{waveform=\"beidou-b1c\";id=\"1-45\"})",
        .satellites = 8,
        .periods = 20,
        .doppler = 8e3};
    compare_with_real_time(self, "sky, 113 codes", whole);
    const workload_plan aided = sky_of(GPS_SEARCH " integrate.carrier=1575.42e6", 8);
    print_rates(rate_of(self, "gps with integrate.carrier", aided, FEED_BY_PUSH),
                rate_of(self, "without", sky_of(GPS_SEARCH, 8), FEED_BY_PUSH), "MS/s");
}

double pushed_preamble_rate(const bench *self) {
    const workload_plan plan = {NULL, "", 1, 256, 1, .apart = 1 << 25};
    return rate_of(self, "", plan, FEED_BY_PUSH).figure;
}

static void compare_crowd(const bench *self, const char *name, workload_plan plan, feeding by) {
    const measured few = rate_of(self, "one in 262144", plan, by);
    plan.apart = 2048;
    print_rates(rate_of(self, name, plan, by), few, "MS/s");
}

void bench_crowd(const bench *self) {
    compare_crowd(self, "bank, a burst every 2048", bank_with(""), FEED_BY_COMMIT);
    compare_crowd(self, "preamble 256, a burst every 2048", preamble_with(""), FEED_BY_PUSH);
    print_rates(rate_of(self, "gps, 12 of 32 in view", sky_of(GPS_SEARCH, 12), FEED_BY_PUSH),
                rate_of(self, "8 in view", sky_of(GPS_SEARCH, 8), FEED_BY_PUSH), "MS/s");
    print_rates(rate_of(self, "gps, 8 in view, 2 threads", sky_of(GPS_SEARCH " threads=2", 8),
                        FEED_BY_PUSH),
                rate_of(self, "cuda.confirm = host",
                        sky_of(GPS_SEARCH " threads=2 cuda.confirm=host", 8), FEED_BY_PUSH),
                "MS/s");
}

static void compare_preamble(const bench *self, const char *name, const char *own, feeding by) {
    workload load = workload_open(&(workload_plan){&self->settings, own, 1, 256, 1, 0});
    const size_t bytes = load.info.sample_bytes;
    const double rate = measure_rate(&load, by, self->seconds);
    const double copy = by == FEED_BY_PUSH
                            ? self->baselines->memcpy_rate(load.signal, load.loop * bytes)
                            : self->baselines->upload_rate(load.loop * bytes);
    print_rates((measured){name, rate / 1e6},
                (measured){by == FEED_BY_PUSH ? "memcpy to pinned" : "pinned to device",
                           copy / (double)bytes / 1e6},
                "MS/s");
    workload_close(&load);
}

void bench_preamble(const bench *self) {
    compare_preamble(self, "preamble 256, cf32, push", "backend=cuda", FEED_BY_PUSH);
    compare_preamble(self, "preamble 256, cf32, commit", "backend=cuda", FEED_BY_COMMIT);
    compare_preamble(self, "preamble 256, ci16, commit", "backend=cuda format=ci16",
                     FEED_BY_COMMIT);
}

void bench_dense(const bench *self) {
    const measured usual = rate_of(self, "the default threshold", preamble_with(""), FEED_BY_PUSH);
    const workload_plan dense = preamble_with("threshold=0");
    print_rates(rate_of(self, "preamble 256, every lag passes", dense, FEED_BY_PUSH), usual,
                "MS/s");
}

static double resident_mebibytes(void) {
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return (double)usage.ru_maxrss / 1024;
}

void bench_soak(const bench *self) {
    workload load =
        workload_open(&(workload_plan){&self->settings, "backend=cuda format=ci16", 1, 256, 1, 0});
    double host = 0, device = 0;
    for (double samples = 0; samples < 1e11;) {
        measure_rate(&load, FEED_BY_COMMIT, 1);
        peaktag_get_info(load.instance, &load.info);
        if (samples == 0) {
            host = resident_mebibytes();
            device = (double)self->baselines->device_bytes_in_use();
        }
        samples = (double)load.info.samples;
    }
    printf("soak: %.4g samples and %lu peaks, with every planted burst found\n",
           (double)load.info.samples, load.info.peaks);
    print_figure("growth of host memory", resident_mebibytes() - host, "MiB");
    print_figure("growth of device memory",
                 ((double)self->baselines->device_bytes_in_use() - device) / (1 << 20), "MiB");
    workload_close(&load);
}

/* qdetector's FFT is twice the reference's length, and it tries each whole bin in its range. */
static double qdetector_rate(const workload *load, double seconds) {
    const peaktag_reference wanted = copy_reference(load->instance, 0);
    qdetector_cccf detector =
        qdetector_cccf_create((float complex *)wanted.samples, (unsigned)wanted.length);
    qdetector_cccf_set_range(detector,
                             (float)(M_PI * BANK_FREQUENCIES / 2 / (double)wanted.length));
    const float complex *signal = load->signal;
    size_t count = 0, found = 0;
    const double start = seconds_now();
    for (; count < 4 * wanted.length || count % 4096 != 0 || seconds_now() < start + seconds;
         count++)
        found += qdetector_cccf_execute(detector, signal[count % load->loop]) != NULL;
    const double rate = (double)count / (seconds_now() - start);
    if (found == 0)
        say("warning: qdetector found none of the bursts");
    qdetector_cccf_destroy(detector);
    free((void *)wanted.samples);
    return rate;
}

void bench_carrier(const bench *self) {
    workload load = workload_open(
        &(workload_plan){&self->settings, "backend=cpu threads=1", 1, 1024, BANK_FREQUENCIES, 0});
    const measured own = {"cpu, one thread, 1024 x 41",
                          measure_rate(&load, FEED_BY_PUSH, self->seconds) / 1e6};
    print_rates(own, (measured){"liquid's qdetector", qdetector_rate(&load, self->seconds) / 1e6},
                "MS/s");
    workload_close(&load);
}

void bench_threads(const bench *self) {
    const char *const single = "backend=cpu threads=1";
    const feeding by = FEED_BY_PUSH;
    const measured one = cells_of(self, "flat, one thread", bank_with(single), by);
    compare_cells(self, "cpu, bank on every core", bank_with("backend=cpu"), by, one);
    compare_cells(self, "one thread, 4 samples a symbol", narrowband(single, 1024, 4), by, one);
    compare_cells(self, "one thread, 8192 at 64 a symbol", narrowband(single, 8192, 64), by, one);
}

double one_thread_cells(const bench *self) {
    return cells_of(self, "", bank_with("backend=cpu threads=1"), FEED_BY_PUSH).figure;
}
