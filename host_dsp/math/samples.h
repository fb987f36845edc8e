/* Raw samples to complex floats, scaled to +-1, with NaN and infinity as 0. */
#ifndef HOST_DSP_MATH_SAMPLES_H
#define HOST_DSP_MATH_SAMPLES_H

#include <math.h>

#include "backend/ring.h"
#include "host_dsp/math/vector.h"

/* Like samples_convert(), but leaves NaN and infinity as they are. */
void samples_scale(const void *raw, sample_format format, size_t stride, size_t count, float *out);

/* Converts every `stride`th value of `raw`, and returns how many were not finite. */
size_t samples_convert(const void *raw, sample_format format, size_t stride, size_t count,
                       cf32 *out);

/* Like samples_convert(), for one channel of a ring. */
size_t samples_read(const sample_ring *ring, uint32_t channel, uint64_t position, size_t count,
                    cf32 *out);

/* A pointer into the ring, or NULL if the samples wrap or need converting. NaN is not removed. */
const cf32 *samples_pointer(const sample_ring *ring, uint64_t position, size_t count);

bool samples_are_finite(const cf32 *samples, size_t count);

/* The largest magnitude of a real or an imaginary part, which is finite only if all are. */
float samples_largest_part(const cf32 *samples, size_t count);

/* The most power that a sample has if neither part is larger. */
static inline float power_bound(float part) {
    return 2 * part * part;
}

/* Like samples_read(), but leaves NaN and infinity as they are. */
void samples_read_raw(const sample_ring *ring, uint32_t channel, uint64_t position, size_t count,
                      cf32 *out);

/* Writes one channel of a cf32 ring. */
void samples_write(const sample_ring *ring, uint32_t channel, uint64_t position, size_t count,
                   const cf32 *samples);

static inline bool sample_is_finite(cf32 sample) {
    return isfinite(crealf(sample)) && isfinite(cimagf(sample));
}

/* Counts the values that are not finite, in all channels, between two positions. */
uint64_t samples_count_non_finite(const sample_ring *ring, uint64_t begin, uint64_t end);

#endif
