/* Adds peaks to a recording's SigMF metadata, which it makes for a raw or WAV file that has none.
 */
#ifndef TOOLS_DETECT_ANNOTATE_H
#define TOOLS_DETECT_ANNOTATE_H

#include "readers/sigmf.h"
#include "tools/input/input.h"

typedef struct {
    const input *from;
    double sample_rate;
    char *path;
    json_t *lengths; /* of the references, by name */
    json_t *added;
} annotator;

/* Exits, before any search is wasted, if this input cannot be annotated. */
annotator annotate_begin(const input *from, peaktag *instance, const peaktag_info *info);
void annotate_add(annotator *self, const peaktag_event *peak);
/* Replaces the file in one step. Returns the exit status. */
int annotate_finish(annotator *self);

#endif
