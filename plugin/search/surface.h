/* A reference's lag x frequency surface, as looking back and views both make it: a bank with a row
 * for each frequency, whose every lag is a hit. */
#ifndef PLUGIN_SEARCH_SURFACE_H
#define PLUGIN_SEARCH_SURFACE_H

#include "plugin/bank/bank.h"

/* Makes the bank, by a copy of the instance's settings, and gives the grid that its rows lie on.
 * *made goes to bank_destroy() whether or not this succeeds. */
int surface_bank(bank **made, settings wanted, const peaktag_reference *given, name_list *names,
                 const backend_host *host, frequency_grid *grid);

/* Raises each cell, [row][column], to the highest of a job's scores in it. */
void surface_paint(float *cells, const surface_columns *columns, const bank_plan *plan,
                   const search_job *job, const search_result *result);

#endif
