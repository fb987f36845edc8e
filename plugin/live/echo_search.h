/* Successive cancellation of one block's echoes in one channel. The refit step scans the residual
 * of the clutter and the known echoes, fits those again, and drops the ones that fail. The search
 * step adds the local maxima that nothing accounts for. */
#ifndef PLUGIN_LIVE_ECHO_SEARCH_H
#define PLUGIN_LIVE_ECHO_SEARCH_H

#include "plugin/confirm/cancellation.h"
#include "plugin/live/clutter.h"
#include "plugin/live/echoes.h"
#include "plugin/live/noise_floor.h"

typedef struct {
    float power;
    int32_t lag, bin;
} map_cell;

typedef struct {
    scanner map;
    ambiguity shape;
    clutter clutter;
    noise_floor floor;
    echo_list echoes;
    map_cell *peaks; /* [lag], as scratch */

    /* For one channel. */
    cancellation loop;
    uint32_t round;      /* the scans that have been started */
    uint32_t scan_stage; /* of the current scan; 0 once it is done */
    size_t peak_count, next_peak;
    uint32_t misses;  /* local maxima that were fitted and failed */
    bool is_trying;   /* a local maximum's patch has been requested */
    bool has_failed;  /* an echo has been cancelled, and has then failed the threshold */
    double energy;    /* of the channel, before cancellation */
    double faintest;  /* a power that the samples' rounding could give */
    double absorbed;  /* the mean power of a cell, when the clutter was first fitted in full */
    double unsettled; /* the highest power that known clutter and echoes left in the last scan */
} echo_search;

/* Starts from zeroed memory. echo_search_free() follows whether or not this succeeds. */
int echo_search_make(echo_search *self, const cross_layout *layout, const backend_host *host);
void echo_search_free(echo_search *self);

/* Starts on the channel of the map's job. */
void echo_search_begin(echo_search *self);

/* Cancels the clutter, and leaves that scan on the map. It returns as cancellation_run() does.
 * Running `loop` then finds the echoes, strongest first. */
int echo_search_cancel_clutter(echo_search *self);

/* The highest cell of the grid at a lag, in the last scan. */
map_cell echo_search_cell(const echo_search *self, int32_t lag);

#endif
