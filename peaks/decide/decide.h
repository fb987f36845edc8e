/* Decides whether a CFAR candidate is a burst, from its exact residual. docs/signals.md has the
 * rule in words. */
#ifndef PEAKS_DECIDE_DECIDE_H
#define PEAKS_DECIDE_DECIDE_H

#include "peaks/decide/peak.h"

/* Whether a candidate's score passes a CFAR threshold, in noise with that improper share. */
PORTABLE bool decide_passes_cfar(const peak_task *task, double threshold, double score,
                                 double improper);

/* The least ratio of a fit's power to that of noise which is known with so many degrees of freedom.
 */
PORTABLE double decide_least_ratio(const candidate_fit *self, double level, double freedom,
                                   double improper);

/* Whether the last fit matches along the whole reference, and not in a part of it. */
PORTABLE bool decide_is_uniform(const candidate_fit *self, const residual_noise *left);

/* Follows peak_residual(), and spoils the last fit's filter. */
PORTABLE bool decide_is_burst(const candidate_fit *self, double level, const residual_noise *left);

#endif
