/* The search for narrow references, and for those on several carriers. It cuts sub-bands out of the
 * input, runs a stored search on them at their own rate, and confirms its candidates there.
 *
 *     input -> channeliser -> sub-bands' ring -> stored search -> confirm -> restate -> detections
 *
 * Ghosts, and `spacing` between sub-bands, are left to whoever resolves the detections. */
#ifndef PLUGIN_SUBBAND_SUBBAND_SEARCH_H
#define PLUGIN_SUBBAND_SUBBAND_SEARCH_H

#include "plugin/search/search.h"
#include "plugin/subband/plan.h"

/* It takes the plan, and *made goes to search_destroy(), whether or not this succeeds. The caller
 * then allows whitening and screening in its `searched` bank. */
int subband_search_create(search **made, subband_plan plan, const settings *wanted,
                          const reference_list *list, name_list *names, const backend_host *host);

#endif
