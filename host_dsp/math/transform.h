/* A forward FFT of one size, for the core's own occasional use. Any threads may run it at once. */
#ifndef HOST_DSP_MATH_TRANSFORM_H
#define HOST_DSP_MATH_TRANSFORM_H

#include "host_dsp/math/vector.h"
#include "seam/backend.h"

typedef struct {
    const backend_host *host;
    uint32_t size;
    void *plan;
} transform;

/* `in` and `out` are 64-byte aligned, here and below. Returns false if memory runs out. */
bool transform_create(transform *self, const backend_host *host, uint32_t size, cf32 *in,
                      cf32 *out);
void transform_destroy(transform *self);

/* Transforms the first `count` values of `in`, and zeros after them. `in` is overwritten. */
void transform_run(const transform *self, cf32 *in, size_t count, cf32 *out);

#endif
