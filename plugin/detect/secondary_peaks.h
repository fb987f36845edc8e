/* The local maxima near a row's highest candidate. One of them may prove higher, once each is
 * fitted between the grid's lags and frequencies. */
#ifndef PLUGIN_DETECT_SECONDARY_PEAKS_H
#define PLUGIN_DETECT_SECONDARY_PEAKS_H

#include "peaks/decide/task.h"
#include "plugin/detect/sliding_max.h"

/* Starts zeroed. */
typedef struct {
    secondary_peak items[MOST_SECONDARY_PEAKS]; /* highest first */
    uint32_t count;
    secondary_peak last; /* candidate that was added */
    int64_t highest;     /* the place that was given with it */
} secondary_list;

/* Takes the row's next candidate, and keeps the maxima within `reach` of the place `highest`. */
void secondary_peaks_add(secondary_list *self, const candidate_lag *candidate, int64_t highest,
                         int64_t reach);

#endif
