/* Decides whether a CFAR candidate is a burst, from its exact residual. docs/signals.md has the
 * rule in words. */
#ifndef PLUGIN_CONFIRM_DECIDE_H
#define PLUGIN_CONFIRM_DECIDE_H

#include "plugin/confirm/peak.h"

/* The test statistic that the candidate's own reference needs. */
double decide_level(const candidate_peak *found, uint32_t row);

/* Whether a candidate passes the back end's CFAR threshold, in noise with that improper share. */
bool decide_passes_cfar(const candidate_peak *found, double score, double improper);

/* The least ratio of a fit's power to that of noise which is known with so many degrees of freedom.
 */
double decide_least_ratio(const candidate_fit *self, double level, double freedom, double improper);

/* Whether the last fit matches along the whole reference, and not in a part of it. */
bool decide_is_uniform(const candidate_fit *self, const residual_noise *left);

/* Follows peak_residual(), and spoils the last fit's filter. */
bool decide_is_burst(const candidate_fit *self, double level, const residual_noise *left);

#endif
