/* A dwell's threshold, from the measured spread of its own surface. Interference that repeats with
 * the period, such as a satellite that nobody listed, does not average out. The surface then varies
 * as if the dwell had fewer periods. */
#ifndef PLUGIN_CONFIRM_DWELL_SPREAD_H
#define PLUGIN_CONFIRM_DWELL_SPREAD_H

#include "plugin/confirm/detection_list.h"

/* Whether the window's score is as rare on its surface as `level` is in noise. The signals among
 * `known` do not count against it. It overwrites the scratch. */
bool dwell_is_over_spread(const peak_window *window, double score, double level,
                          const detection_list *known);

#endif
