/* Finds the signals of one row that overlap a peak, by successive cancellation. docs/signals.md has
 * the rules. */
#ifndef PLUGIN_CONFIRM_OVERLAP_H
#define PLUGIN_CONFIRM_OVERLAP_H

#include "plugin/confirm/detection.h"

/* The most detections that one candidate gives. It reaches past `spacing` to each side. */
static inline uint32_t overlap_most_detections(const bank *of) {
    return of->overlap > 1 ? 2 * of->overlap + 2 : 1;
}

/* Confirms a candidate and the signals about it, and gives each detection its model. Returns false
 * if memory runs out. */
bool overlap_confirm(const bank *of, const peak_task *task, cf32 *scratch, detection *seen);

#endif
