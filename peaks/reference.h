/* What is worked out about a reference before any sample comes, to fit its peaks. */
#ifndef PEAKS_REFERENCE_H
#define PEAKS_REFERENCE_H

#include "peaks/portable.h"

enum { SUBWINDOWS = 8, FRACTION_STEPS = 16 };

/* Its band, on the bins of its bank's transform, and the degrees of freedom of one window of noise
 * in it. */
typedef struct {
    float *smooth; /* |R|^2 averaged over 2 / L to each side, with a mean of 1 */
    float to_mask; /* min(smooth * to_mask, 1) is flat across the band, and falls at its edges */

    /* Noise is weighted by |R|^2 itself, by `smooth` or by the mask. */
    double exact_freedom, smooth_freedom, mask_freedom;
    double mask_samples; /* white noise of unit power has this energy through the mask */

    uint32_t edges[SUBWINDOWS + 1]; /* of sub-windows that share the reference's energy evenly */
} reference_spectrum;

/* The early-late discriminator's error is Re((c(n+1) - c(n-1)) / c(n)), with the reference's own
 * carrier removed. How it grows with the delay depends on the waveform. */
typedef struct {
    cf64 carrier;                    /* the reference's rotation in one sample */
    float curve[FRACTION_STEPS + 1]; /* the error, at delays of -0.5 ... 0.5 */
} fraction_model;

typedef struct {
    const cf32 *waveform; /* of unit energy */
    double energy;        /* that it was given with */
    cf32 next;            /* its correlation with itself a sample earlier */
    double chirp_rate;    /* in cycles a sample, for each sample; 0 unless it is a linear chirp */
    double between;       /* the least share of a signal's score that the nearest cell shows */
    double duty_cycle;    /* the share of its length that its pulses fill */
    bool is_sweep;        /* of any shape: each sub-window has a band of its own */
    uint32_t first_negative; /* the bin opposite its carrier, where negative frequencies begin */
    fraction_model fraction;
    reference_spectrum spectrum;
} reference_traits;

PORTABLE_INLINE float spectrum_mask(const reference_spectrum *self, size_t bin) {
    const float weight = self->smooth[bin] * self->to_mask;
    return weight < 1 ? weight : 1;
}

/* The share of a spectrum's energy that is not one line, from its degrees of freedom. A line
 * has 1.5 in a window, and a real tone is two lines. */
PORTABLE_INLINE double share_beside_line(double freedom, bool is_mirrored) {
    return 1 - sqrt((is_mirrored ? 3 : 1.5) / freedom);
}

/* The error times |on_time|^2, which may be summed over periods. `turn` is the carrier's rotation
 * in one sample, the reference's own included. */
PORTABLE_INLINE double fraction_discriminator(cf64 early, cf64 on_time, cf64 late, cf64 turn) {
    return creal((late * conj(turn) - early * turn) * conj(on_time));
}

/* How far a fit may move a peak from its lag, in samples. */
PORTABLE_INLINE double fit_range(uint32_t length) {
    return 1.5 + length / 64.0;
}

/* A drift's phase is 0 at this sample of a reference. */
PORTABLE_INLINE double drift_middle(size_t length) {
    return ((double)length - 1) / 2;
}

#endif
