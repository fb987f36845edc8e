/* Whether a find is a peak, and its figures. */
#ifndef PLUGIN_DETECT_PEAK_H
#define PLUGIN_DETECT_PEAK_H

#include "peaktag/peaktag.h"
#include "plugin/detect/finds.h"
#include "plugin/detect/site.h"

/* Both fill in a peak's own fields, with its frequency in cycles a sample, or return false. */

/* For a find whose exact score must reach a threshold. */
bool peak_over_threshold(const peak_site *site, double threshold, peaktag_event *event);
/* For a find among weighed samples. */
bool peak_over_bar(const peak_site *site, const find *found, peaktag_event *event);

#endif
