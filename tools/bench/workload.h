/* A benchmark's instance, and its signal: noise with bursts, in an endless loop. */
#ifndef TOOLS_BENCH_WORKLOAD_H
#define TOOLS_BENCH_WORKLOAD_H

#include "tools/bench/noise.h"
#include "tools/command.h"

typedef struct {
    const settings_options *settings; /* the user's, which come last */
    const char *own;                  /* the workload's settings, with spaces between */
    /* Random references to add, and the grid's size in default steps. */
    uint32_t references, length, frequencies;
    /* If not 0, this many references repeat continuously, in dwells of `periods`. */
    uint32_t satellites, periods;
    double doppler; /* the spread of their Dopplers, in Hz */
    noise_kind noise;
    uint32_t symbol;  /* samples in each of the references' symbols; 0 for references of noise */
    uint32_t apart;   /* samples from each burst to the next, a power of two; 0 for few bursts */
    bool plants_own;  /* the first reference that `own` names is planted, at a frequency of 0 */
    uint32_t shorter; /* samples by which each reference is shorter than the one before */
} workload_plan;

typedef struct {
    peaktag *instance;
    peaktag_info info;
    double open_seconds;
    char method[160];
    void *signal;         /* in the instance's format */
    size_t loop;          /* samples in the signal */
    size_t apart, length; /* samples between planted peaks, and in the longest reference */
    size_t leeway;        /* samples by which a peak may be off */
    size_t per_burst;     /* peaks that each burst gives */
} workload;

enum { FIRST_BURST = 100 }; /* its place in the loop */

/* Opens the instance without making its signal, and returns the library's code. */
int workload_try_open(workload *self, const workload_plan *plan);
void workload_make_signal(workload *self, const workload_plan *plan);
workload workload_open(const workload_plan *plan);
void workload_close(workload *self);

#endif
