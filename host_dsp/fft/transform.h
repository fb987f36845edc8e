/* A thread-safe FFT of one size: lane_fft.h's for the usual sizes, and a library's for the
 * rest. Every `spare` is 64-byte aligned, and has room for two transforms unless noted. */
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

/* Hold this lock to create or destroy an FFTW plan or a liquid-dsp filter. */
void planner_lock(const backend_host *host);
void planner_unlock(const backend_host *host);

/* Returns false if memory runs out. */
bool transform_create(transform *self, const backend_host *host, uint32_t size);
void transform_destroy(transform *self);

/* Zero-pads the first `count` values of `in` and transforms them. `in` is overwritten. Both arrays
 * are 64-byte aligned. */
void transform_run(const transform *self, cf32 *in, size_t count, cf32 *out);

/* Transforms `size` values, which are preserved unless `in` is `out`. `spare` has room for one. */
void transform_between(const transform *self, const cf32 *in, cf32 *spare, cf32 *out);

/* The same, but the inverse transform, with its factor of 1 / size. */
void transform_inverse(const transform *self, const cf32 *in, cf32 *spare, cf32 *out);

/* transform_between(), with split-complex output. */
void transform_split_complex(const transform *self, const cf32 *in, cf32 *spare, split_complex out);

/* powers = |FFT(samples * window)|^2 */
void transform_windowed(const transform *self, const cf32 *samples, const float *window,
                        cf32 *spare, float *powers);
/* powers = |FFT(a * conj(b))|^2 */
void transform_product(const transform *self, split_complex a, split_complex b, cf32 *spare,
                       float *powers);

#endif
