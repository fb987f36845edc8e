/* Merges peaks into the annotations of SigMF metadata. All else in it is copied as text, so that
 * it stays exactly as it was written. */
#ifndef TOOLS_DETECT_MARKS_H
#define TOOLS_DETECT_MARKS_H

#include "readers/metadata.h"
#include "tools/command.h"

/* A peak, as an annotation describes it. */
typedef struct {
    uint64_t start, length;
    uint64_t reach; /* an earlier mark that starts no further away is of the same peak */
    double lower_edge, upper_edge;
    peaktag_event peak;
} mark;

/* Writes the whole of the new metadata. The old is an object, whose annotations, if it has any,
 * are a list. */
void marks_write(const metadata *old, const mark *marks, size_t count, FILE *out);

#endif
