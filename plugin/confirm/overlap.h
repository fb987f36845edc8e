/* Finds the signals of one row that overlap a peak: it takes out those that it knows, and searches
 * what is left. docs/signals.md has the rules. */
#ifndef PLUGIN_CONFIRM_OVERLAP_H
#define PLUGIN_CONFIRM_OVERLAP_H

#include "plugin/confirm/peak.h"

/* The most sightings that one find gives. It reaches past `spacing` to each side. */
static inline uint32_t overlap_most_detections(const bank *of) {
    return of->overlap > 1 ? 2 * of->overlap + 2 : 1;
}

/* Describes the signals about a peak that has passed, and gives each its model. It takes the first
 * one's in any case. Returns false if memory runs out. */
bool overlap_separate(const candidate_fit *first, const candidate_peak *found, double threshold,
                      detection *seen);

#endif
