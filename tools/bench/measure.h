/* Times a workload through the public ABI, from host memory to delivered events. A planted burst
 * that is not found ends the process with an error. */
#ifndef TOOLS_BENCH_MEASURE_H
#define TOOLS_BENCH_MEASURE_H

#include "tools/bench/workload.h"

typedef enum {
    FEED_BY_PUSH,
    /* The samples are in the ring already, as a driver's DMA would leave them. */
    FEED_BY_COMMIT
} feeding;

/* Samples per second, over about that many seconds, drain included. */
double measure_rate(const workload *load, feeding by, double seconds);

typedef struct {
    double rate;
    double cores; /* that the process keeps busy */
} effort;

effort measure_effort(const workload *load, feeding by, double seconds);

typedef struct {
    double p50, p99, p999, worst; /* microseconds */
    double stall; /* the longest that this thread lost its core while it spun between frames */
    size_t late;  /* frames that took over a millisecond */
} latency;

/* Takes a frame, and returns the best lag's place in a history of `span` samples. */
typedef uint32_t frame_answerer(void *context, const float *frame);

typedef struct {
    frame_answerer *answer;
    void *context;
    size_t frames, span; /* a span of 0 leaves the answers unchecked */
    bool sleeps;         /* between frames */
} frame_trial;

/* Feeds one frame each millisecond. */
latency measure_latency(const workload *load, const frame_trial *trial);
latency measure_own_latency(const workload *load, size_t frames, size_t span, bool sleeps);
/* For an instance that reports peaks, with a spacing of 1. */
latency measure_peak_latency(const workload *load, size_t frames);

/* The fraction of a core that the process uses in an idle second. */
double measure_idling(void);

#endif
