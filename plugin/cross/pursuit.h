/* One block's echoes in one channel: the two steps of their successive cancellation. The refit scans
 * the residual of the clutter and the known echoes, fits those again, and drops the ones that fail.
 * The search adds the cells that nothing accounts for. */
#ifndef PLUGIN_CROSS_PURSUIT_H
#define PLUGIN_CROSS_PURSUIT_H

#include "plugin/cross/clutter.h"
#include "plugin/cross/echoes.h"
#include "plugin/cross/floor.h"
#include "plugin/explain/cancellation.h"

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
    map_cell *summits; /* [lag], as scratch */

    /* For one channel. */
    cancellation loop;
    uint32_t round;      /* the scans that have been started */
    uint32_t scan_stage; /* how far the last has come; 0 once it is done */
    size_t summit_count, next_summit;
    uint32_t misses;  /* among the summits that have been tried */
    bool is_trying;   /* the next summit's patch has been asked for */
    double energy;    /* with nothing out */
    double faintest;  /* a power that the samples' rounding could give */
    double swaying;   /* the clutter's highest power, once what is still is out */
    double failed;    /* the most of any echo that has not passed */
    double unsettled; /* the most that the last scan had of clutter and echoes that were known */
} pursuit;

/* Starts from zeroed memory. pursuit_free() follows whether or not this succeeds. */
int pursuit_make(pursuit *self, const cross_layout *layout, const backend_host *host);
void pursuit_free(pursuit *self);

/* Starts on the channel of the map's job. */
void pursuit_begin(pursuit *self);

/* Scans until only the clutter is out, and leaves that scan on the map. It returns as
 * cancellation_run() does, which then finds the echoes from `loop`, the strongest first. */
int pursuit_cancel_clutter(pursuit *self);

/* The highest of the grid at a lag, in the last scan. */
map_cell pursuit_cell(const pursuit *self, int32_t lag);

#endif
