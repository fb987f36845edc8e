/* One block's echoes in one channel: the two steps of their successive cancellation. The refit
 * scans the residual of the clutter and the known echoes, fits those again, and drops the ones that
 * fail. The search adds the cells that nothing accounts for. */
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
    uint32_t scan_stage; /* how far the last has come; 0 once it is done */
    size_t peak_count, next_peak;
    uint32_t misses;  /* among the summits that have been tried */
    bool is_trying;   /* the next summit's patch has been asked for */
    double energy;    /* with nothing out */
    double faintest;  /* a power that the samples' rounding could give */
    double swaying;   /* the clutter's highest power, once what is still is out */
    double failed;    /* the most of any echo that has not passed */
    double unsettled; /* the most that the last scan had of clutter and echoes that were known */
} echo_search;

/* Starts from zeroed memory. echo_search_free() follows whether or not this succeeds. */
int echo_search_make(echo_search *self, const cross_layout *layout, const backend_host *host);
void echo_search_free(echo_search *self);

/* Starts on the channel of the map's job. */
void echo_search_begin(echo_search *self);

/* Scans until only the clutter is out, and leaves that scan on the map. It returns as
 * cancellation_run() does, which then finds the echoes from `loop`, the strongest first. */
int echo_search_cancel_clutter(echo_search *self);

/* The highest of the grid at a lag, in the last scan. */
map_cell echo_search_cell(const echo_search *self, int32_t lag);

#endif
