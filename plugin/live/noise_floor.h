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
    double lobes;     /* of sample_rate / L, over which the noise is taken */
    double statistic; /* that a peak would need if the noise were known */

    /* For one scan. */
    double energy;    /* of the residual, in the window at the map's first lag */
    double mean;      /* of the cells' powers */
    double usual;     /* the same without the echoes, from the median lag */
    double envelopes; /* an upper bound on a cell's mean power, for white samples of these sizes */
    double samples;   /* the independent samples that have the block's energy */
    double duty;      /* the share of the batches that the noise comes from */
    double across;    /* the degrees of freedom of the noise at one lag */
    double over;      /* the CFAR threshold, as a multiple of the noise */
} noise_floor;

void floor_begin(noise_floor *self, const threshold_setting *wanted, bool is_real);

/* After each scan. */
void floor_measure(noise_floor *self);

/* A place on the map. A peak is alone if nothing stronger can account for the power at its lag. */
typedef struct {
    double lag, bin;
    bool is_alone;
} peak_place;

/* The mean power of a cell there, without the peak. */
double floor_noise(const noise_floor *self, peak_place at);

/* The power that a peak needs if the scan cancelled it; and a lower bound, if it did not. */
double floor_needed(const noise_floor *self, peak_place at);
double floor_needed_while_in(const noise_floor *self, peak_place at);

#endif
