/* What the scope shows beside its surface: the newest peaks, and how the stream is doing. */
#ifndef TOOLS_SCOPE_READINGS_H
#define TOOLS_SCOPE_READINGS_H

#include "tools/scope/trail.h"

enum { KEPT_PEAKS = 256 };

typedef struct {
    const char *input;
    peaktag_event peaks[KEPT_PEAKS]; /* peak i is at i % KEPT_PEAKS */
    uint64_t peak_count;
    uint64_t horizon;
    uint64_t shift; /* the input's index minus the library's */
    double rate;    /* recent samples per second */
    bool ended;
    trail *trail; /* shared by all copies; NULL if there is no threshold, and so no margins */
} readings;

void readings_add(readings *self, const peaktag_output *out);

/* Lists, strongest first, the newest recent peak of each reference and channel, or all peaks in a
 * live reference's newest block. Returns their count. */
size_t readings_rank(const readings *self, const peaktag_info *info,
                     peaktag_event ranked[KEPT_PEAKS]);

#endif
