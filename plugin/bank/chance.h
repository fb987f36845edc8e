/* How high a cell must stand for noise to make peaks no more often than `pfa`.
 *
 * A cell's *height* is its power over the noise's mean, summed over the looks: in noise, a gamma
 * variable. docs/statistics.md gives the reasoning. */
#ifndef PLUGIN_BANK_CHANCE_H
#define PLUGIN_BANK_CHANCE_H

#include "plugin/bank/likeness.h"

typedef struct {
    double pfa;
    float height;
    float slope; /* what the height grows by when its chance is to fall by a factor e */
} needed_height;

/* The logarithm of the chance that a gamma variable of that shape exceeds a height. */
double log_chance_over(double shape, double height);

needed_height height_at(const bank_plan *plan, const likeness *alike, double pfa);

#endif
