/* A forward FFT on vectors of eight lanes, with the work before and after it in its first and last
 * passes. It is written once, in the compiler's vectors, and built for each processor.
 *
 * Point 8m + l lies in lane l of row m, with its real and imaginary parts apart. Each lane's column
 * is transformed with no shuffling at all. Then eight rows at a time are turned and transposed, and
 * 8-point transforms give the bins in order. */
#ifndef HOST_DSP_MATH_LANE_FFT_H
#define HOST_DSP_MATH_LANE_FFT_H

#include <stdbool.h>

#include "host_dsp/math/vector.h"

enum { LANE_FFT_SMALLEST = 64, LANE_FFT_LARGEST = 1 << 20 };

/* The tables for one size, which all of the process's transforms of that size share. */
typedef struct lane_fft lane_fft;

/* Returns NULL if memory runs out. */
const lane_fft *lane_fft_take(uint32_t size);
void lane_fft_give_back(const lane_fft *self);

/* Each of these leaves the transform half done in `work`, which is 64-byte aligned, has room for
 * its points, and is none of the other arrays. The window may be NULL. */
void lane_fft_begin(const lane_fft *self, const cf32 *samples, const float *window, cf32 *work);
/* Of a[k] * conj(b[(k + shift) % size]). */
void lane_fft_begin_product(const lane_fft *self, const cf32 *a, const cf32 *b, uint32_t shift,
                            cf32 *work);

void lane_fft_end(const lane_fft *self, const cf32 *work, cf32 *bins);
void lane_fft_end_in_powers(const lane_fft *self, const cf32 *work, float *powers);

#endif
