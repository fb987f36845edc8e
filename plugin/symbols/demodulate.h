/* From one channel's samples to soft symbols, at every sample. */
#ifndef PLUGIN_SYMBOLS_DEMODULATE_H
#define PLUGIN_SYMBOLS_DEMODULATE_H

#include "host_dsp/math/vector.h"
#include "host_dsp/waveforms/known_word.h"

/* The envelope, the real part, or the radians from each sample to the next, which reads one more.
 */
void demodulate(demodulator kind, const cf32 *samples, size_t count, float *out);

/* out[k] is the mean of values[k ... k + width - 1], for the count - width + 1 that are whole. */
void moving_mean(const float *values, size_t count, uint32_t width, float *out);

/* A descrambler finds the middle of its levels from so many symbols that follow, as there may be
 * only noise before a packet. */
enum { SLICER_SYMBOLS = 48 };

/* `spare` has room for `count`, as `out` has. */
void descramble(const known_word *word, double per_symbol, const float *soft, size_t count,
                float *spare, float *out);

#endif
