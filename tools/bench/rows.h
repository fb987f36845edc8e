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
    bench_preamble, bench_dense, bench_crowd;
bench_workload bench_carrier, bench_threads, bench_scope, bench_sweep, bench_soak, bench_air,
    bench_false, bench_radar;

typedef struct {
    const char *name;
    double figure;
} measured;

/* `ratio` is how many times better peaktag did. */
void print_ratio(measured own, measured baseline, const char *unit, double ratio);
void print_rates(measured own, measured baseline, const char *unit);
void print_figure(const char *name, double figure, const char *unit);

/* MS/s, for one short reference, in a signal too long for the cache. */
double pushed_preamble_rate(const bench *self);

/* Times real time, for passive radar on one thread. */
double one_thread_radar(const bench *self);

/* G cells/s, for the flat bank. */
double one_thread_cells(const bench *self);

#endif
