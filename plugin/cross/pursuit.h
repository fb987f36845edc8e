/* Finds one block's echoes in one channel, in rounds. Each round scans what is left once the
 * clutter and the known echoes are out, fits those again, drops the ones that do not pass, and adds
 * the cells that nothing accounts for. It ends with a round that changes nothing. */
#ifndef PLUGIN_CROSS_PURSUIT_H
#define PLUGIN_CROSS_PURSUIT_H

#include "plugin/cross/clutter.h"
#include "plugin/cross/echoes.h"
#include "plugin/cross/floor.h"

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
    uint32_t round;
    double energy;    /* with nothing out */
    double faintest;  /* a power that the samples' rounding could give */
    double swaying;   /* the clutter's highest power, once what is still is out */
    double failed;    /* the most of any echo that has not passed */
    double unsettled; /* the most that the last scan had of clutter and echoes that were known */
} pursuit;

/* Starts from zeroed memory. pursuit_free() follows whether or not this succeeds. */
int pursuit_make(pursuit *self, const cross_layout *layout, const backend_host *host);
void pursuit_free(pursuit *self);

/* Scans the channel of the map's job until only the clutter is out, and leaves that scan there. */
int pursuit_begin(pursuit *self);

/* Goes on from there. The echoes then all pass, and the strongest is first. */
int pursuit_finish(pursuit *self);

/* The highest of the grid at a lag, in the last scan. */
map_cell pursuit_cell(const pursuit *self, int32_t lag);

#endif
