/* The hits near a row's highest that may prove higher than it, once each is measured between the
 * grid's lags and frequencies. A run of hits that rises and falls gives one. */
#ifndef PLUGIN_DETECT_SECONDARY_PEAKS_H
#define PLUGIN_DETECT_SECONDARY_PEAKS_H

#include "plugin/detect/sliding_max.h"

enum { MOST_SECONDARY_PEAKS = 8 };

typedef struct {
    uint64_t lag;
    int64_t place;
    float score;
    uint16_t bin;
} secondary_peak;

/* Starts zeroed. */
typedef struct {
    secondary_peak items[MOST_SECONDARY_PEAKS]; /* highest first */
    uint32_t count;
    secondary_peak last; /* of all the hits */
} secondary_list;

/* Takes the row's next hit, and keeps those within `reach` of the place of its highest. */
void secondary_peaks_add(secondary_list *self, const candidate_lag *candidate, int64_t highest,
                         int64_t reach);

#endif
