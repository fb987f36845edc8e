/* The inner loops on power spectra, for weighing and for the bars. */
#ifndef HOST_DSP_MATH_SPECTRA_H
#define HOST_DSP_MATH_SPECTRA_H

#include "host_dsp/math/vector.h"
#include "rules/whitening.h"

float spectra_dot(const float *a, const float *b, size_t count);

float spectra_loudness(const whitening_plan *plan, const float *powers);

/* A block's periodograms, and the two that the next one has in place of the oldest. */
typedef struct {
    const float *powers[PERIODOGRAMS + 2];
    float scales[PERIODOGRAMS + 2];
} periodogram_run;

/* For both blocks, bin by bin. */
void spectra_medians(const periodogram_run *run, size_t bins, float *own, float *next);

/* Turns each bin's median into the weighed noise's power. Returns whether any gain is under 1, and
 * if so gives them all. `spare` has room for the patches. */
bool spectra_gains(const whitening_plan *plan, median_law law, float *medians, float *spare,
                   float *gains);

void spectra_smooth(const float *gains, uint32_t bins, float *smoothed);

/* The mean of the points nearest to each of fewer bins. `spare` has room for the points. */
void spectra_fold(const float *points, size_t count, uint32_t bins, float *spare, float *out);

/* The total of each snapshot of `size` samples, half of that apart, as Parseval gives it.
 * `squares` has room for twice that many floats. */
void spectra_totals(const cf32 *samples, const float *window, size_t size, size_t count,
                    float *squares, float *totals);

#endif
