/* The shape of an echo of one block on the map. It is taken to be the block's correlation with
 * itself across the lags, times the same across the bins. That holds about the peak for a signal
 * that stays alike through the block; what it misses shows in the next scan. */
#ifndef PLUGIN_LIVE_AMBIGUITY_H
#define PLUGIN_LIVE_AMBIGUITY_H

#include "plugin/live/scanner.h"

typedef struct {
    const cross_layout *layout;
    cf32 *by_lag, *by_bin; /* from 0 on, where each is 1. They run backwards as conjugates. */

    double energy;               /* of the block */
    float peak;                  /* the map's value at lag 0 and bin 0 */
    double lag_width, bin_width; /* in which the peak's power falls by a factor e */
    double correlation_lags;     /* over which noise on the map stays alike */
    double batches;              /* that share the energy, counted as if they shared it evenly */
    double at_edge;              /* its spectrum at half the sample rate, over the mean */
} ambiguity;

/* ambiguity_free() follows whether or not this succeeds. */
int ambiguity_make(ambiguity *self, const cross_layout *layout);
void ambiguity_free(ambiguity *self);

/* It is measured on a scan of the block against itself, whose first lag is 0, in three steps. Each
 * reads the answer to the request before it. The second returns PEAKTAG_OK if the block is silent.
 */
int ambiguity_ask_lags(ambiguity *self, scanner *map);
int ambiguity_ask_bins(ambiguity *self, scanner *map);
void ambiguity_finish(ambiguity *self, const scanner *map);

/* So far from the peak, with time counted from the middle of the block, in that share of the band.
 */
double complex ambiguity_at(const ambiguity *self, double lags, double bins, double band);

#endif
