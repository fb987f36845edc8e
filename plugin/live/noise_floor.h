/* The noise on a map, and the power with which a peak stands out of it. docs/live.md derives it. */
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
    double over;      /* the noise, that a peak must be */
    double own_share; /* of a peak's power, the most that it adds to the noise while it is in */

    double energy; /* of the last scan's residue */
} noise_floor;

void floor_begin(noise_floor *self, const threshold_setting *wanted, bool is_real);

/* After each scan. */
void floor_measure(noise_floor *self);

/* The mean power of a cell near that place. */
double floor_noise(const noise_floor *self, double lag, double bin);

/* The power that a peak there needs, if it has been taken out of the scan; and the least that it
 * may need, if it has not. */
double floor_needed(const noise_floor *self, double lag, double bin);
double floor_needed_while_in(const noise_floor *self, double lag, double bin);

#endif
