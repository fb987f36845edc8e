/* The benchmark's workloads. Each prints its figures beside its baseline's, from the same run. */
#ifndef TOOLS_BENCH_ROWS_H
#define TOOLS_BENCH_ROWS_H

#include "backend/baselines.h"
#include "tools/bench/measure.h"

typedef struct {
    settings_options settings;
    const baseline_table *baselines; /* NULL without a GPU */
    size_t frames;                   /* in each measure of latency */
    double seconds;                  /* for each measure of rate */
} bench;

typedef void bench_workload(const bench *self);

bench_workload bench_frame, bench_grids, bench_long, bench_bank, bench_gps, bench_sky,
    bench_preamble, bench_dense, bench_crowd, bench_lengths;
bench_workload bench_carrier, bench_threads, bench_scope, bench_sweep, bench_soak, bench_air,
    bench_false, bench_radar, bench_band, bench_words, bench_traffic;

typedef struct {
    double own, shuffled; /* samples a second */
    double cores;         /* that are busy, the one that pushes included, before the shuffle */
    double peaks;         /* in one pass of the loop */
} loop_rates;

/* Times an opened workload on those samples in a loop, and then on them in a random order. */
loop_rates measure_loop(workload *load, const void *samples, size_t count, double seconds);

/* The two standard workloads: 32 references of 1,024 samples on 41 frequencies, and one of 256. */
workload_plan bank_with(const char *own);
workload_plan preamble_with(const char *own);

typedef struct {
    const char *name;
    double figure;
} measured;

/* `ratio` is how many times better peaktag did. */
void print_ratio(measured own, measured baseline, const char *unit, double ratio);
void print_rates(measured own, measured baseline, const char *unit);
void print_figure(const char *name, double figure, const char *unit);

/* The MS/s of one short reference, on a signal too long for the cache. */
double pushed_preamble_rate(const bench *self);

/* Passive radar's speed on one thread, as a multiple of real time. */
double one_thread_radar(const bench *self);

/* The G cells/s of the bank of white references, on one thread. */
double one_thread_cells(const bench *self);

#endif
