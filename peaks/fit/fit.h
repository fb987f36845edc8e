/* Fits the delay and the frequency at which a reference best matches a peak's windows. */
#ifndef PEAKS_FIT_FIT_H
#define PEAKS_FIT_FIT_H

#include "peaks/fit/coarse.h"
#include "peaks/fit/residual.h"

typedef struct {
    fit_point at;
    double score;
    double power;   /* |c|^2, for a reference of unit energy */
    double phase;   /* of the first period */
    double carrier; /* the reference's own, in cycles a sample */
} signal_fit;

/* Climbs from a point near the peak, and stays within `reach` of the window's frequency. If there
 * are `correlations`, it writes one for each period. It uses all of the window's scratch but for
 * what `wanted` holds. */
PORTABLE signal_fit fit_signal(const peak_window *window, const whitened_reference *wanted,
                               fit_point from, double reach, cf32 *correlations);

/* The nearest delay that a fit may reach. */
PORTABLE double fit_limit_delay(const peak_window *window, double delay);

/* The last fit's filter, a small step from where the fit ended: L samples, of unit energy. */
PORTABLE_INLINE const cf32 *fit_filter(const peak_window *window) {
    return window_scratch(window, FILTERS);
}

/* The reference with that spectrum as it arrives at a point, from `pad` samples before the window
 * to as many after it, at any scale. It lies in the window's SPARE transform. */
PORTABLE const cf32 *fit_arrival(const peak_window *window, const cf32 *spectrum, fit_point at,
                                 size_t pad);

/* The last fit's signal as whitening leaves it: its filter, or else an arrival. */
PORTABLE_INLINE const cf32 *fit_whitened(const peak_window *window,
                                         const whitened_reference *wanted, fit_point at) {
    return wanted->whitened == wanted->plain ? fit_filter(window)
                                             : fit_arrival(window, wanted->whitened, at, 0);
}

/* The lag that is nearest the arrival. */
PORTABLE uint64_t fit_nearest_lag(const peak_window *window, const signal_fit *fit);

#endif
