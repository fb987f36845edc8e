/* Works a peak out again from its windows, exactly, and between the grid's frequencies. Every back
 * end's peaks pass through here, so they all report the same figures. */
#ifndef PLUGIN_DETECT_REFINE_H
#define PLUGIN_DETECT_REFINE_H

#include "plugin/detect/site.h"

typedef struct {
    double grid_score; /* s(n) */
    double score;
    double frequency; /* in cycles a sample */
    double fraction, phase;
    double power; /* |c|^2, for a reference of unit energy */
} peak_estimate;

/* Both use only the first transform of the site's scratch. */
peak_estimate refine_peak(const peak_site *site, const fraction_model *model);
double score_at(const peak_site *site, double frequency);

#endif
