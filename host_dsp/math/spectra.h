/* The inner loops on power spectra, for whitening and for the CFAR thresholds. */
#ifndef HOST_DSP_MATH_SPECTRA_H
#define HOST_DSP_MATH_SPECTRA_H

#include "host_dsp/math/vector.h"
#include "rules/whitening.h"

float spectra_dot(const float *a, const float *b, size_t count);

float spectra_loudness(const whitening_plan *plan, const float *powers);

/* A block's periodograms, and the two that replace the oldest two in the next block. */
typedef struct {
    const float *powers[PERIODOGRAMS + 2];
    float scales[PERIODOGRAMS + 2];
} periodogram_run;

/* Each bin's median, for the block and for the next one. */
void spectra_medians(const periodogram_run *run, size_t bins, float *own, float *next);

/* Turns each bin's median into the whitened noise's power. Returns whether any gain is under 1;
 * `gains` is valid only then. `spare` has room for one value per patch. */
bool spectra_gains(const whitening_plan *plan, median_law law, float *medians, float *spare,
                   float *gains);

void spectra_smooth(const float *gains, uint32_t bins, float *smoothed);

/* Reduces `count` points to `bins` bins, each the mean of its nearest points. `spare` has room for
 * `count`. */
void spectra_fold(const float *points, size_t count, uint32_t bins, float *spare, float *out);

/* The total power of `count` windowed snapshots of `size` samples that overlap by half, by
 * Parseval's theorem. `squares` has room for 2 * size floats. */
void spectra_totals(const cf32 *samples, const float *window, size_t size, size_t count,
                    float *squares, float *totals);

#endif
