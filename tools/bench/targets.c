#include "tools/bench/targets.h"

#include <liquid/liquid.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

enum { BASELINE_FRAMES = 2000, BANK_REFERENCES = 32, BANK_LENGTH = 1024, BANK_FREQUENCIES = 41 };
#define BANK_CELLS (BANK_REFERENCES * BANK_FREQUENCIES) /* for each sample */

/* `ratio` is how many times better peaktag did. A target of 0 is none. */
static void print_ratio(measured own, measured baseline, const char *unit, double ratio,
                        double target) {
    printf("%-34s %8.4g %-9s %-22s %8.4g %7.2fx", own.name, own.figure, unit, baseline.name,
           baseline.figure, ratio);
    if (target > 0)
        printf("  target %gx: %s", target, ratio >= target ? "met" : "MISSED");
    putchar('\n');
}

void print_rates(measured own, measured baseline, const char *unit, double target) {
    print_ratio(own, baseline, unit, own.figure / baseline.figure, target);
}

void print_limit(const char *name, double figure, const char *unit, double limit) {
    printf("  %-32s %8.4g %-51s target under %g: %s\n", name, figure, unit, limit,
           figure < limit ? "met" : "MISSED");
}

static double rate_of(const bench *self, workload_plan plan, feeding by) {
    plan.settings = &self->settings;
    workload load = workload_open(&plan);
    const double rate = measure_rate(&load, by, self->seconds);
    workload_close(&load);
    return rate;
}

typedef struct {
    uint32_t frame, history, length;
    double target;
} frame_case;

static workload open_frames(const bench *self, frame_case size, const char *wait) {
    char own[128];
    (void)snprintf(own, sizeof own, "backend=cuda report=best frame=%u history=%u wait=%s",
                   size.frame, size.history, wait);
    return workload_open(&(workload_plan){&self->settings, own, 1, size.length, 1, 0});
}

static double whole_history_p50(const bench *self, const workload *load, frame_case size,
                                size_t frames) {
    const peaktag_reference wanted = copy_reference(load->instance, 0);
    void *history =
        self->baselines->open_history(size.frame, size.history, wanted.samples, wanted.length);
    const size_t span = (size_t)size.frame * size.history;
    const latency baseline = measure_latency(
        load, &(frame_trial){self->baselines->answer, history, frames, span, false});
    self->baselines->close_history(history);
    free((void *)wanted.samples);
    return baseline.p50;
}

/* A spinning instance would take a core from its baseline, so it is closed first. */
static void compare_frames(const bench *self, frame_case size) {
    const size_t span = (size_t)size.frame * size.history;
    workload load = open_frames(self, size, "spin");
    const latency own = measure_own_latency(&load, self->frames, span, false);
    workload_close(&load);

    load = open_frames(self, size, "sleep");
    const size_t few = self->frames < BASELINE_FRAMES ? self->frames : BASELINE_FRAMES;
    const latency asleep = measure_own_latency(&load, few, span, true);
    const double baseline = self->baselines ? whole_history_p50(self, &load, size, few) : 0;
    workload_close(&load);

    char name[64];
    (void)snprintf(name, sizeof name, "frame %u x %u, L %u: p50", size.frame, size.history,
                   size.length);
    if (self->baselines)
        print_ratio((measured){name, own.p50}, (measured){"whole-history cuFFT", baseline}, "us",
                    baseline / own.p50, size.target);
    else
        printf("%-34s %8.4g us\n", name, own.p50);
    print_limit("p99.9", own.p999, "us", 250);
    (void)snprintf(name, sizeof name, "worst of %zu (%zu over 1 ms)", self->frames, own.late);
    print_limit(name, own.worst, "us", 1000);
    printf("  %-32s %8.4g us\n", "longest stall of the host itself", own.stall);
    (void)snprintf(name, sizeof name, "wait = sleep: p99 (p50 %.0f)", asleep.p50);
    print_limit(name, asleep.p99, "us", 500);
}

void bench_frame(const bench *self) {
    compare_frames(self, (frame_case){512, 256, 4096, 2.5});
    compare_frames(self, (frame_case){128, 16, 1024, 2});
}

void bench_long(const bench *self) {
    compare_frames(self, (frame_case){512, 256, 131072, 2});
}

typedef struct {
    double rate, mebibytes, open_seconds, idling;
} footprint;

static footprint measure_footprint(const bench *self, workload_plan plan) {
    plan.settings = &self->settings;
    const uint64_t before = self->baselines->device_bytes_in_use();
    workload load = workload_open(&plan);
    footprint all = {.rate = measure_rate(&load, FEED_BY_PUSH, self->seconds)};
    all.mebibytes = ((double)self->baselines->device_bytes_in_use() - (double)before) / (1 << 20);
    all.open_seconds = load.open_seconds;
    all.idling = measure_idling();
    workload_close(&load);
    return all;
}

static void print_footprint(footprint all) {
    print_limit("device memory", all.mebibytes, "MiB", 256);
    print_limit("open", all.open_seconds, "s", 2);
    print_limit("idle", 100 * all.idling, "% of a core", 1);
}

static workload_plan bank_with(const char *own) {
    return (workload_plan){NULL, own, BANK_REFERENCES, BANK_LENGTH, BANK_FREQUENCIES, 0};
}

void bench_bank(const bench *self) {
    const footprint fused = measure_footprint(self, bank_with("backend=cuda"));
    const measured own = {"bank 32 x 1024 x 41", fused.rate * BANK_CELLS / 1e9};
    const double graph = self->baselines->bank_rate(BANK_REFERENCES, BANK_LENGTH, BANK_FREQUENCIES);
    print_rates(own, (measured){"cuFFT in a graph", graph / 1e9}, "G cells/s", 4);
    const double library = rate_of(self, bank_with("backend=cuda cuda.path=cufft"), FEED_BY_PUSH);
    print_rates(own, (measured){"cuda.path = cufft", library * BANK_CELLS / 1e9}, "G cells/s", 2);
    print_footprint(fused);
}

void bench_gps(const bench *self) {
    const footprint all = measure_footprint(
        self,
        (workload_plan){.own = "backend=cuda sample_rate=4.092e6 frequency.min=-10e3 "
                               "frequency.max=10e3 frequency.step=500 integrate.period=4092 "
                               "integrate.count=10 references=({waveform=\"gps-ca\";id=\"1-32\"})",
                        .satellites = 8});
    print_rates((measured){"gps, 8 of 32 in view", all.rate / 1e6}, (measured){"real time", 4.092},
                "MS/s", 30);
    print_footprint(all);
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
                "MS/s", by == FEED_BY_PUSH ? 0.8 : 0.7);
    workload_close(&load);
}

void bench_preamble(const bench *self) {
    compare_preamble(self, "preamble 256, cf32, push", "backend=cuda", FEED_BY_PUSH);
    compare_preamble(self, "preamble 256, cf32, commit", "backend=cuda", FEED_BY_COMMIT);
    compare_preamble(self, "preamble 256, ci16, commit", "backend=cuda format=ci16",
                     FEED_BY_COMMIT);
}

void bench_dense(const bench *self) {
    const double usual = rate_of(self, (workload_plan){NULL, "", 1, 256, 1, 0}, FEED_BY_PUSH);
    const double dense =
        rate_of(self, (workload_plan){NULL, "threshold=0", 1, 256, 1, 0}, FEED_BY_PUSH);
    print_rates((measured){"preamble 256, every lag passes", dense / 1e6},
                (measured){"the default threshold", usual / 1e6}, "MS/s", 0);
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
    print_limit("growth of host memory", resident_mebibytes() - host, "MiB", 1);
    print_limit("growth of device memory",
                ((double)self->baselines->device_bytes_in_use() - device) / (1 << 20), "MiB", 1);
    workload_close(&load);
}

/* Its transform is twice the reference, and it tries each whole bin in its range. */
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
                "MS/s", 12);
    workload_close(&load);
}

void bench_threads(const bench *self) {
    const double all = rate_of(self, bank_with("backend=cpu"), FEED_BY_PUSH);
    const double one = rate_of(self, bank_with("backend=cpu threads=1"), FEED_BY_PUSH);
    const long cores = sysconf(_SC_NPROCESSORS_ONLN);
    print_rates((measured){"cpu, bank on every core", all * BANK_CELLS / 1e9},
                (measured){"one thread", one * BANK_CELLS / 1e9}, "G cells/s",
                cores >= 16 ? 10 : 0);
}
