/* Wraps a stage from a shared object, to keep what it gives and when it ran. */
#ifndef TESTS_KERNELS_WATCH_H
#define TESTS_KERNELS_WATCH_H

#include "peaktag/cuda.h"

#ifdef __cplusplus
extern "C" {
#endif

enum { WATCHED_BLOCKS = 4096 };

typedef struct {
    peaktag_stage_maker *make;
    float *outputs; /* or NULL; all of one channel's, in order, with room for them */
    size_t count;

    peaktag_stage inner;
    size_t blocks;
    struct CUevent_st *events[WATCHED_BLOCKS][2];
    float times[WATCHED_BLOCKS][2]; /* ms at each block's start and end, once it has stopped */
} watch;

peaktag_stage_entry watch_entry(const char *name, const char *arguments, watch *state);

#ifdef __cplusplus
}
#endif

#endif
