/* Tells a burst that adds to another signal from a peak that is a part of that signal.
 *
 * Let the samples as they came be b + s, where s is the fit. In the reference's band, their power
 * is
 *
 *     |b + s|^2 = |b|^2 + beat,      beat = 2 Re(b conj(s)) + |s|^2
 *
 * If s is a burst, then |b|^2 is independent of the beat, and its regression on the beat has a
 * slope of 0. If b + s is one signal of constant envelope, the slope is -1. */
#ifndef PEAKS_DECIDE_ENVELOPE_H
#define PEAKS_DECIDE_ENVELOPE_H

#include "peaks/fit/fit.h"

/* Whether that slope is significant, and nearer -1 than 0. A limiter gives any sum a constant
 * envelope, so this is false if most samples are clipped. */
PORTABLE bool envelope_includes_fit(const peak_window *window, const whitened_reference *wanted,
                                    fit_point at);

#endif
