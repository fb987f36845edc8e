/* The echoes of one block in one channel, and their joint fit.
 *
 * A scan has the known ones taken out of the samples, so the map about each shows what its fit
 * still lacks. Each is fitted again to that, with its own shape put back. */
#ifndef PLUGIN_LIVE_ECHOES_H
#define PLUGIN_LIVE_ECHOES_H

#include "plugin/live/ambiguity.h"

enum {
    PATCH_LAGS = 2 * LAG_MARGIN + 1,
    BIN_MARGIN = BIN_LOBES + 5,
    PATCH_BINS = 2 * BIN_MARGIN + 1
};

typedef struct {
    double lag, bin;
    double complex value; /* of the map there, with time counted from the middle of the block */
} echo_peak;

typedef struct {
    echo_peak now;
    echo_peak out;    /* as the last scan had it taken out; with a value of 0 if it did not */
    int32_t lag, bin; /* in the middle of its patch */
    cf32 patch[PATCH_LAGS][PATCH_BINS];
    double needed, noise; /* powers */
} echo;

typedef struct {
    const ambiguity *shape;
    echo items[MOST_ECHOES + 1]; /* the one after the last is being tried */
    uint32_t count;
} echo_list;

static inline double echo_power(const echo *self) {
    return creal(self->now.value * conj(self->now.value));
}

/* Its amplitude over the block's, with the phase that it has as it arrives. */
double complex echo_gain(const echo_list *all, const echo *self);

/* What it adds to c at a lag and its own frequency, with no loss to the batches. */
double complex echo_alone_at(const echo_list *all, const echo *self, double lag);

/* The share of its peak that its shape has at a place, as an amplitude. */
double echo_share_at(const echo_list *all, const echo *self, double lag, double bin);

/* Each fit has two steps. The first asks for the patches, and returns BACKEND_BUSY or an error. */

/* Fits them all again, after a scan. Returns the power of the largest change. */
int echoes_ask_all(echo_list *self, scanner *map);
double echoes_refit(echo_list *self, const scanner *map);

/* Fits one more, from a cell. It lies after the last, and is not counted. */
int echoes_ask_new(echo_list *self, scanner *map, int32_t lag, int32_t bin);
const echo *echoes_fit_new(echo_list *self, const scanner *map);

void echoes_remove(echo_list *self, const echo *one);
/* Strongest first. */
void echoes_sort(echo_list *self);

/* For the next scan. */
void echoes_add_filters(echo_list *self, scanner *map);

#endif
