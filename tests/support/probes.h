/* Stages whose results the tests can work out for themselves. */
#ifndef TESTS_SUPPORT_PROBES_H
#define TESTS_SUPPORT_PROBES_H

#include "backend/ring.h"
#include "peaktag/cuda.h"

typedef enum { PROBE_WORKS, PROBE_REFUSES, PROBE_TRAPS, PROBE_HANGS } probe_fault;

/* The context of an entry, and the stage's state. */
typedef struct {
    uint32_t back, ahead; /* on samples: where its two echoes come from */
    int64_t from,
        until; /* on scores: it halves r0's at lags before `from`, and clears them to `until` */
    bool no_twin;
    probe_fault fault; /* on the GPU, after three blocks; a twin can only refuse */
    unsigned blocks, starts, stops, closes;
} probe;

/* Real value i of a block of samples. */
HOST_DEVICE float probe_echo(const probe *self, const peaktag_block *block, size_t i) {
    const ptrdiff_t stride = 2 * (ptrdiff_t)block->channels;
    const float *own = block->in + i - self->ahead * stride;
    const int64_t index = block->index + (int64_t)i / stride - self->ahead;
    return (own[0] + own[-(ptrdiff_t)self->back * stride] / 4 + own[self->ahead * stride] / 8) *
           (1 + (float)(index & 3) / 8);
}

HOST_DEVICE float probe_weight(const probe *self, bool is_r0, int64_t lag) {
    return !is_r0 || lag >= self->until ? 1 : lag < self->from ? 0.5F : 0;
}

#ifdef __cplusplus
extern "C" {
#endif

peaktag_stage_entry probe_on_samples(const char *name, probe *state);
peaktag_stage_entry probe_on_scores(const char *name, probe *state);

/* From tests/kernels, in a build with CUDA. */
__attribute__((weak)) const char *probe_samples_on_gpu(probe *self, const peaktag_block *block);
__attribute__((weak)) const char *probe_scores_on_gpu(probe *self, const peaktag_block *block);

#ifdef __cplusplus
}
#endif

#endif
