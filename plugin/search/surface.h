/* A reference's lag x frequency surface, for look-backs and views: a bank with one row for each
 * frequency, in which every lag is a candidate. */
#ifndef PLUGIN_SEARCH_SURFACE_H
#define PLUGIN_SEARCH_SURFACE_H

#include "plugin/bank/bank.h"

typedef struct {
    float *cells; /* [row][column] */
    surface_columns columns;
} surface;

/* Makes the bank from a copy of the instance's settings, and gives the grid of its rows. That
 * spans all of the carriers, at the middle of any range of drifts. */
int surface_bank(bank *made, settings wanted, const peaktag_reference *given, name_list *names,
                 const backend_host *host, frequency_grid *grid);

/* Raises each cell to the highest of a job's scores in it. */
void surface_paint(const surface *self, const bank_plan *plan, const search_job *job,
                   const search_result *result);

/* Fills in a picture's trace, if it has one: the highest cell of each column of its surface. */
void surface_trace(const peaktag_picture *picture, size_t rows, size_t columns);

#endif
