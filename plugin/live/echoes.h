/* The echoes of one block in one channel, and their joint fit.
 *
 * A scan cancels the known echoes, so the patch of map about each shows the error of its fit. Each
 * echo is fitted again to its patch, with its own ambiguity function added back. */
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
    echo_peak out;    /* as cancelled in the last scan; its value is 0 if it was not */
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

/* The echo's amplitude over the block's, with its phase on arrival. */
double complex echo_gain(const echo_list *all, const echo *self);

/* The echo's own correlation at a lag and at its frequency, corrected for the batches' loss. */
double complex echo_alone_at(const echo_list *all, const echo *self, double lag);

/* The echo's amplitude at a point of the map, over that at its peak. */
double echo_share_at(const echo_list *all, const echo *self, double lag, double bin);

/* Each fit has two steps. The first asks for the patches, and returns BACKEND_BUSY or an error. */

/* Fits them all again, after a scan. Returns the power of the largest change. */
int echoes_ask_all(echo_list *self, scanner *map);
double echoes_refit(echo_list *self, const scanner *map);

/* Fits a new echo from a cell, into items[count]. The count stays as it is. */
int echoes_ask_new(echo_list *self, scanner *map, int32_t lag, int32_t bin);
const echo *echoes_fit_new(echo_list *self, const scanner *map);

void echoes_remove(echo_list *self, const echo *one);
/* Strongest first. */
void echoes_sort(echo_list *self);

/* Has the next scan cancel the echoes. */
void echoes_add_filters(echo_list *self, scanner *map);

#endif
