/* The code under peaks/ is compiled twice: as C for one thread of the host, and as CUDA C++ for one
 * block of threads on the device. There every thread runs the same scalar code on the same values,
 * and they share only the loops over samples. So that code keeps to these rules:
 *
 *   - Every function is marked PORTABLE or PORTABLE_INLINE, and takes no memory from the heap.
 *   - The scratch and the models are written only by the vector calls, or under FOR_EACH or ONCE.
 *   - The passes of a FOR_EACH are independent, and make no vector call. ADD_UP follows for sums.
 *   - An initialiser names all of the fields that it gives, in their order, or none of them.
 *   - It names none in a struct that has a complex field.
 *
 * This file gives the host's side. kernels/confirm/vectors.cuh gives the same names on the device.
 */
#ifndef PEAKS_PORTABLE_H
#define PEAKS_PORTABLE_H

#include "rules/constants.h"
#include "rules/whitening.h"

#ifndef __CUDACC__
#include "host_dsp/fft/transform.h"
#include "host_dsp/math/dc.h"
#include "host_dsp/math/energy.h"
#include "host_dsp/math/mixer.h"

typedef double complex cf64;

#define PORTABLE
#define PORTABLE_INLINE static inline
#define FOR_EACH(k, count) for (__typeof__((count) + 0) k = 0; k < (count); k++)
#define ONCE
#define ADD_UP(...) ((void)0)
#endif

PORTABLE_INLINE double squared(double x) {
    return x * x;
}

/* The mean of exponential variables, from that of their logarithms. It adds Euler's constant. */
PORTABLE_INLINE double mean_from_logs(double mean_log) {
    return exp(mean_log + 0.5772);
}

#endif
