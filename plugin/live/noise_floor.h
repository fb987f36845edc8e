/* The noise on a map, and the power that a peak needs to pass. docs/live.md derives both. */
#ifndef PLUGIN_LIVE_NOISE_FLOOR_H
#define PLUGIN_LIVE_NOISE_FLOOR_H

#include "plugin/detect/threshold.h"
#include "plugin/live/ambiguity.h"

typedef struct {
    const ambiguity *shape;
    const scanner *map;
    const threshold_setting *wanted;
    double *below; /* [bins + 1]: the sum of the powers in all bins before each */

    /* For one block. */
    uint32_t reach;   /* the bins to each side over which the noise is taken */
    double over;      /* the CFAR threshold, as a multiple of the noise */
    double own_share; /* the most of its power that an uncancelled peak adds to the noise */

    double energy; /* of the last scan's residual, in the window at the map's first lag */
} noise_floor;

void floor_begin(noise_floor *self, const threshold_setting *wanted, bool is_real);

/* After each scan. */
void floor_measure(noise_floor *self);

/* The mean power of a cell near that place. */
double floor_noise(const noise_floor *self, double lag, double bin);

/* The power that a peak needs if the scan cancelled it; and a lower bound, if it did not. */
double floor_needed(const noise_floor *self, double lag, double bin);
double floor_needed_while_in(const noise_floor *self, double lag, double bin);

#endif
