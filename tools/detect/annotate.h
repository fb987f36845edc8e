/* Adds peaks to a recording's SigMF metadata, which it makes for a file that has none. All else in
 * the metadata is copied as text, so that it stays exactly as it was written. */
#ifndef TOOLS_DETECT_ANNOTATE_H
#define TOOLS_DETECT_ANNOTATE_H

#include "tools/input/input.h"

typedef struct annotator annotator;

/* Exits, before any search is wasted, if this input cannot be annotated. */
annotator *annotate_begin(const input *from, peaktag *instance, const settings_options *settings);
/* The instance must stay open until annotate_finish(). */
void annotate_add(annotator *self, const peaktag_event *peak);
/* Replaces the file in one step. Returns false, having said why, if that fails. */
bool annotate_finish(annotator *self);

#endif
