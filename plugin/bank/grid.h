/* The frequency grid: the same on every back end, and suited to power-of-two FFTs. */
#ifndef PLUGIN_BANK_GRID_H
#define PLUGIN_BANK_GRID_H

#include "backend/job.h"
#include "plugin/settings/settings.h"

int grid_plan(const settings *wanted, uint32_t length, frequency_grid *grid);

/* For a plan that has its grid and its periods. */
code_doppler_plan grid_code_dopplers(const settings *wanted, const bank_plan *plan);

#endif
