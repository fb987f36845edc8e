/* The benchmark's workloads. Each prints its figures beside its baseline's, from the same run. */
#ifndef TOOLS_BENCH_TARGETS_H
#define TOOLS_BENCH_TARGETS_H

#include "seam/baselines.h"
#include "tools/bench/measure.h"

typedef struct {
    settings_options settings;
    const baseline_table *baselines; /* NULL without a GPU */
    size_t frames;                   /* in each measure of latency */
    double seconds;                  /* for each measure of rate */
} bench;

typedef void bench_workload(const bench *self);

bench_workload bench_frame, bench_long, bench_bank, bench_gps, bench_preamble, bench_dense;
bench_workload bench_carrier, bench_threads, bench_scope, bench_sweep, bench_soak, bench_air,
    bench_false;

typedef struct {
    const char *name;
    double figure;
} measured;

/* A target of 0 is none. */
void print_rates(measured own, measured baseline, const char *unit, double target);
void print_limit(const char *name, double figure, const char *unit, double limit);

#endif
