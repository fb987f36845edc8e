/* remove_dc on the CPU. backend/ring.h has its definition. `began` is the position at which the
 * samples' stretch began. */
#ifndef HOST_DSP_MATH_DC_H
#define HOST_DSP_MATH_DC_H

#include "host_dsp/math/samples.h"
#include "host_dsp/pool.h"

/* Notes the mean at each checkpoint after `begin`, up to and with `end`. */
void dc_note_means(const ring_pair *rings, thread_pool *pool, uint64_t began, uint64_t begin,
                   uint64_t end);

/* Like samples_read(), of the input less its mean, if that is to be removed. */
size_t input_read(const ring_pair *rings, uint64_t began, uint32_t channel, uint64_t position,
                  size_t count, cf32 *out);

/* Likewise, of what is searched: the input, or what the stages have made of it. */
static inline size_t searched_read(const ring_pair *rings, uint64_t began, uint32_t channel,
                                   uint64_t position, size_t count, cf32 *out) {
    const ring_pair staged = {rings->searched};
    return input_read(rings_have_stages(rings) ? &staged : rings, began, channel, position, count,
                      out);
}

/* Like samples_as_they_lie(), of what is searched. */
static inline const cf32 *searched_as_they_lie(const ring_pair *rings, uint64_t position,
                                               size_t count) {
    return rings->dc_samples > 0 && !rings_have_stages(rings)
               ? NULL
               : samples_as_they_lie(&rings->searched, position, count);
}

/* The same, if reading them would only copy them. */
static inline const cf32 *searched_in_place(const ring_pair *rings, uint64_t position,
                                            size_t count) {
    const cf32 *samples = searched_as_they_lie(rings, position, count);
    return samples && samples_are_finite(samples, count) ? samples : NULL;
}

#endif
