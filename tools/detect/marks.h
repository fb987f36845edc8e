/* Merges a run's new SigMF annotations (marks) with the metadata's old ones. Both are streamed,
 * unless either is out of order. */
#ifndef TOOLS_DETECT_MARKS_H
#define TOOLS_DETECT_MARKS_H

#include "formats/metadata.h"
#include "tools/command.h"

/* A peak, as an annotation describes it. */
typedef struct {
    uint64_t start, length;
    uint64_t reach; /* an old annotation that starts within this many samples is the same peak */
    double lower_edge, upper_edge;
    peaktag_event peak;
} mark;

/* Set `file` to an empty file that is open to write and read, and zero the rest. */
typedef struct {
    FILE *file;
    uint64_t last_start, longest_reach;
    bool is_unsorted;
    int error; /* the first errno */
} mark_store;

void marks_add(mark_store *self, const mark *added);

/* Writes all of the new metadata. Any `annotations` in the old one must be a list.
 * Returns false, with errno set, if either cannot be read back. */
bool marks_merge(mark_store *self, metadata *old, FILE *out);

#endif
