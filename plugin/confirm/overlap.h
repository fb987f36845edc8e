/* Finds the signals of one row that overlap a peak, by successive cancellation. docs/signals.md has
 * the rules. */
#ifndef PLUGIN_CONFIRM_OVERLAP_H
#define PLUGIN_CONFIRM_OVERLAP_H

#include "plugin/confirm/peak.h"

/* The most detections that one candidate gives. It reaches past `spacing` to each side. */
static inline uint32_t overlap_most_detections(const bank *of) {
    return of->overlap > 1 ? 2 * of->overlap + 2 : 1;
}

/* Describes the signals about a peak that has passed, and gives each detection its model. seen[0]
 * already owns that of `first`. Returns false if memory runs out. */
bool overlap_separate(const candidate_fit *first, const residual_noise *left,
                      const candidate_peak *found, double threshold, detection *seen);

#endif
