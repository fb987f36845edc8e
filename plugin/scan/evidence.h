/* Whether a protocol's matches show that it is there. docs/protocols.md gives the rule. */
#ifndef PLUGIN_SCAN_EVIDENCE_H
#define PLUGIN_SCAN_EVIDENCE_H

#include "plugin/settings/settings.h"

/* The most that the chance may be of naming a protocol wrongly by one of its words. */
#define SCAN_CHANCE 2e-3

typedef struct {
    peaktag_event event;
    const known_word *word; /* or NULL */
    uint32_t length;
    double log_chance; /* of the chain of frames that it ends; evidence_holds() sets it */
} scan_match;

typedef struct {
    const protocol *of;
    double sample_rate;
    uint64_t samples; /* that were searched */
    double dwell;     /* in samples; or 0 */
} scan_terms;

/* The matches are in order of offset. */
bool evidence_holds(scan_match *matches, size_t count, const scan_terms *terms);

#endif
