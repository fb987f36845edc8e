/* A dwell's threshold, from the measured spread of its own surface. Interference that repeats with
 * the period, such as a satellite that nobody listed, does not average out. The surface then varies
 * as if the dwell had fewer periods. */
#ifndef PEAKS_DECIDE_DWELL_SPREAD_H
#define PEAKS_DECIDE_DWELL_SPREAD_H

#include "peaks/decide/task.h"

/* Whether the window's score is as rare on its surface as the task's level is in noise. The task's
 * known signals do not count against it. It overwrites the scratch. */
PORTABLE bool dwell_is_over_spread(const peak_task *task, const peak_window *window, double score);

#endif
