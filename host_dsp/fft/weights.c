#include "host_dsp/fft/weights.h"

#include <float.h>

#include "backend/job.h"
#include "host_dsp/fft/lane_fft.h"

/* A window's energy is the difference of two running sums. They are doubles, so that a quiet window
 * after a loud one keeps its precision. */
VECTORISED void energy_weights(const cf32 *samples, size_t count, size_t length, size_t lags,
                               float scale, double *scratch, float *weights) {
    /* before[n] is the energy before sample n, and before + 1 is aligned as the scratch is. */
    double *before = scratch + ENERGY_SCRATCH_EXTRA - 1;
    before[0] = 0;
    lane_fft_passes(UINT32_MAX)->running_energy(samples, count, before + 1);
    const float silent = (float)(before[count] * SILENT_ENERGY_RATIO) + FLT_MIN;
    for (size_t n = 0; n < lags; n++) {
        const float window = (float)(before[n + length] - before[n]);
        weights[n] = (window > silent ? scale : 0) / (window > silent ? window : 1);
    }
}
