/* A forward FFT of one size, which any threads may run at once: lane_fft.h's for the usual sizes,
 * and a library's for the rest. */
#ifndef HOST_DSP_FFT_TRANSFORM_H
#define HOST_DSP_FFT_TRANSFORM_H

#include "backend/backend.h"
#include "host_dsp/fft/lane_fft.h"

typedef struct {
    const backend_host *host;
    uint32_t size;
    const lane_fft *lanes;
    void *plan;
} transform;

/* Returns false if memory runs out. */
bool transform_create(transform *self, const backend_host *host, uint32_t size);
void transform_destroy(transform *self);

/* Transforms the first `count` values of `in`, and zeros after them. `in` is overwritten, and
 * both are 64-byte aligned. */
void transform_run(const transform *self, cf32 *in, size_t count, cf32 *out);

/* Likewise, with no copy, of a whole transform's values, which are left as they are unless they are
 * `out`. `spare` has room for one. */
void transform_between(const transform *self, const cf32 *in, cf32 *spare, cf32 *out);

/* The same, with the bins' parts apart. `spare` has room for two transforms. */
void transform_split_complex(const transform *self, const cf32 *in, cf32 *spare, split_complex out);

/* These two give the bins' powers. `spare` is so aligned, and has room for two transforms. */

/* Of the samples under a window. */
void transform_windowed(const transform *self, const cf32 *samples, const float *window,
                        cf32 *spare, float *powers);
/* Of a[k] * conj(b[k]). */
void transform_product(const transform *self, split_complex a, split_complex b, cf32 *spare,
                       float *powers);

#endif
