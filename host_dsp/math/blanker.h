/* The impulse blanker on the CPU, as rules/blanking.h defines it. */
#ifndef HOST_DSP_MATH_BLANKER_H
#define HOST_DSP_MATH_BLANKER_H

#include "host_dsp/math/vector.h"
#include "rules/blanking.h"

/* Of a periodogram's M samples. */
float blanker_background(const whitening_plan *plan, const cf32 *samples);

/* Whether any sample's power is over the onset. If none is, blanker_run() would change nothing. */
bool blanker_is_needed(const cf32 *samples, size_t count, float onset);

/* Blanks those at the indices `inner`, among M to 4M samples at the indices `all`. Returns whether
 * it changed any. */
bool blanker_run(const whitening_plan *plan, float onset, number_range all, number_range inner,
                 cf32 *samples);

#endif
