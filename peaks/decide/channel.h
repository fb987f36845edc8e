/* Fits the reference through a channel: echoes, or a transmitter's or loudspeaker's filter. */
#ifndef PEAKS_DECIDE_CHANNEL_H
#define PEAKS_DECIDE_CHANNEL_H

#include "peaks/fit/fit.h"

typedef struct {
    double fitted;    /* the energy that the channel explains, through the mask */
    double residual;  /* and that it leaves */
    double modulated; /* the share of `fitted` that is not one spectral line */
    double kept;      /* the share of the band's degrees of freedom that the taps leave */
} channel_fit;

/* Both start from the fit of one path, and overwrite all of the scratch but for what `wanted`
 * holds. This fits any channel within CHANNEL_SPAN of that path. */
PORTABLE channel_fit channel_fit_of(const peak_window *window, const whitened_reference *wanted,
                                    fit_point at);

/* This fits a few weaker paths, which may lie further off. Returns whether there are any. */
PORTABLE bool channel_fit_echoes(const peak_window *window, const whitened_reference *wanted,
                                 fit_point at, channel_fit *made);

#endif
