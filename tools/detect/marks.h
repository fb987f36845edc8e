/* Merges peaks into the annotations of SigMF metadata. All else in it is copied as text, so that
 * it stays exactly as it was written. */
#ifndef TOOLS_DETECT_MARKS_H
#define TOOLS_DETECT_MARKS_H

#include <stdio.h>

#include "readers/metadata.h"

/* A peak, as an annotation describes it. */
typedef struct {
    uint64_t start, length;
    uint64_t reach; /* an earlier mark that starts no further away is of the same peak */
    const char *label;
    uint32_t channel;
    double lower_edge, upper_edge;
    double score, frequency, snr_db;
} mark;

/* Writes the whole of the new metadata. The old is an object, whose annotations, if it has any,
 * are a list. */
void marks_write(const metadata *old, const mark *marks, size_t count, FILE *out);

#endif
