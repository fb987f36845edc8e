/* DC removal on the CPU, as backend/ring.h defines it. `began` is the position of the first sample
 * of the stretch. */
#ifndef HOST_DSP_MATH_DC_H
#define HOST_DSP_MATH_DC_H

#include "host_dsp/math/samples.h"
#include "host_dsp/pool.h"

/* Stores the mean at each checkpoint in (begin, end]. */
void dc_note_means(const ring_pair *rings, thread_pool *pool, uint64_t began, uint64_t begin,
                   uint64_t end);

/* Like samples_read() on the input ring, with DC removed if remove_dc is set. */
size_t input_read(const ring_pair *rings, uint64_t began, uint32_t channel, uint64_t position,
                  size_t count, cf32 *out);

/* Like input_read(), but reads the stages' output if there are stages. */
static inline size_t searched_read(const ring_pair *rings, uint64_t began, uint32_t channel,
                                   uint64_t position, size_t count, cf32 *out) {
    const ring_pair staged = {rings->searched};
    return input_read(rings_have_stages(rings) ? &staged : rings, began, channel, position, count,
                      out);
}

/* Like samples_pointer() on the searched ring; NULL too if DC has yet to be removed. */
static inline const cf32 *searched_pointer(const ring_pair *rings, uint64_t position,
                                           size_t count) {
    return rings->dc_samples > 0 && !rings_have_stages(rings)
               ? NULL
               : samples_pointer(&rings->searched, position, count);
}

/* The same, but NULL too if any sample is not finite. */
static inline const cf32 *searched_in_place(const ring_pair *rings, uint64_t position,
                                            size_t count) {
    const cf32 *samples = searched_pointer(rings, position, count);
    return samples && samples_are_finite(samples, count) ? samples : NULL;
}

#endif
