/* Peaks as SigMF annotations, and their merging with those that the metadata has. Neither is held
 * in memory, as long as each comes in order, which SigMF asks for. */
#ifndef TOOLS_DETECT_MARKS_H
#define TOOLS_DETECT_MARKS_H

#include "formats/metadata.h"
#include "tools/command.h"

/* A peak, as an annotation describes it. */
typedef struct {
    uint64_t start, length;
    uint64_t reach; /* an earlier mark that starts no further away is of the same peak */
    double lower_edge, upper_edge;
    peaktag_event peak;
} mark;

/* It starts zeroed, but for an empty file to write and read. */
typedef struct {
    FILE *file;
    uint64_t count, last_start, longest_reach;
    bool is_unsorted;
    int error; /* the first errno */
} mark_store;

void marks_add(mark_store *self, const mark *added);

/* Writes the whole of the new metadata. The old one's annotations, if it has any, are a list.
 * Returns false, with errno set, if either cannot be read back. */
bool marks_merge(mark_store *self, metadata *old, FILE *out);

#endif
