/* rules/soft_symbols.h on the CPU. */
#ifndef HOST_DSP_MATH_SOFT_SYMBOLS_H
#define HOST_DSP_MATH_SOFT_SYMBOLS_H

#include "host_dsp/math/vector.h"
#include "rules/soft_symbols.h"

/* The envelope, the real part, or the radians from each sample to the next, which reads one more.
 */
void demodulate(demodulator kind, const cf32 *samples, size_t count, float *out);

/* out[k] is the mean of values[k ... k + width - 1], for the count - width + 1 that are whole. */
void moving_mean(const float *values, size_t count, uint32_t width, float *out);

/* One template's arrays, each from the first lag. `matches` has one more lag to either side. */
typedef struct {
    uint32_t number;
    const float *demodulated, *soft, *matches;
} template_matches;

/* In floats. */
size_t match_scratch(const match_plan *plan);

/* Calls `use` for each template. `samples` is at the first of up to a block of lags. */
void match_lags(const match_plan *plan, const cf32 *samples, size_t lags, float *scratch,
                void (*use)(void *context, const template_matches *found), void *context);

#endif
