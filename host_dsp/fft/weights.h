/* The weights that normalise |correlation|^2 to a score: 1 / (each window's energy). */
#ifndef HOST_DSP_FFT_WEIGHTS_H
#define HOST_DSP_FFT_WEIGHTS_H

#include "host_dsp/math/vector.h"

/* Doubles of scratch that energy_weights() needs beyond one for each sample. */
enum { ENERGY_SCRATCH_EXTRA = 8 };

/* weights[n] = scale / (energy of the `length` samples from n), or 0 where they are silent, for
 * each of the first `lags` lags. */
void energy_weights(const cf32 *samples, size_t count, size_t length, size_t lags, float scale,
                    double *scratch, float *weights);

#endif
