/* A block's ambiguity function: the shape of one echo on the map. It is modelled as a cut along the
 * lags times a cut along the bins. That holds near the peak for a stationary signal, and the error
 * shows in the next scan. */
#ifndef PLUGIN_LIVE_AMBIGUITY_H
#define PLUGIN_LIVE_AMBIGUITY_H

#include "plugin/live/scanner.h"

typedef struct {
    const cross_layout *layout;
    cf32 *by_lag, *by_bin; /* the cuts from 0 on, 1 at the peak; conjugate symmetric */

    double energy;               /* of the block */
    double raw_energy;           /* with its lines */
    float peak;                  /* the map's value at lag 0 and bin 0 */
    double lag_width, bin_width; /* in which the peak's power falls by a factor e */
    double correlation_lags;     /* over which noise on the map is correlated */
    double at_edge;              /* the spectrum at half the sample rate, over its mean */
} ambiguity;

/* ambiguity_free() follows whether or not this succeeds. */
int ambiguity_make(ambiguity *self, const cross_layout *layout);
void ambiguity_free(ambiguity *self);

/* Three steps measure it on a scan of the block against itself, from lag 0. Each reads the answer
 * to the request before it. The second returns PEAKTAG_OK if the block is silent but for
 * its lines. */
int ambiguity_ask_lags(ambiguity *self, scanner *map);
int ambiguity_ask_bins(ambiguity *self, scanner *map);
void ambiguity_finish(ambiguity *self, const scanner *map);

/* At an offset from the peak, timed from the block's middle. `band` is the share of it used. */
double complex ambiguity_at(const ambiguity *self, double lags, double bins, double band);

#endif
