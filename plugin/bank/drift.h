/* A carrier that moves by d cycles a sample in each sample adds the phase pi d (k - middle)^2 to
 * sample k of a reference. Its frequency is then that at the reference's middle. */
#ifndef PLUGIN_BANK_DRIFT_H
#define PLUGIN_BANK_DRIFT_H

#include "peaks/reference.h"
#include "plugin/settings/settings.h"

/* The drifts that are searched, in cycles a sample in each sample. */
typedef struct {
    double lowest, step;
    uint32_t count;
} drift_grid;

/* The coarsest grid on which none of the references loses more than 0.5 dB. */
int drift_plan(const settings *wanted, const reference_list *list, drift_grid *grid);

#endif
