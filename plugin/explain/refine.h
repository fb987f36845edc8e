/* Works a peak out again from its windows, exactly, and between the grid's frequencies. Every back
 * end's peaks pass through here, so they all report the same figures. */
#ifndef PLUGIN_EXPLAIN_REFINE_H
#define PLUGIN_EXPLAIN_REFINE_H

#include "plugin/explain/site.h"

typedef struct {
    double grid_score; /* s(n) */
    double score;
    double frequency; /* in cycles a sample */
    double fraction, phase;
    double power; /* |c|^2, for a reference of unit energy */
} peak_estimate;

/* How far from the grid a frequency may move, in cycles a sample. */
double refine_reach(const bank_plan *plan);

/* These use only the first transform of the site's scratch. */
peak_estimate refine_peak(const peak_site *site);
/* By one pass, on the grid. Only its frequency and its fraction are of use. */
peak_estimate refine_roughly(const peak_site *site);
double score_at(const peak_site *site, double frequency);

#endif
