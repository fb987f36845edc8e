/* A part of an input, held in memory for a scan or the benchmark. */
#ifndef TOOLS_INPUT_EXCERPT_H
#define TOOLS_INPUT_EXCERPT_H

#include "tools/input/input.h"

typedef struct {
    char *samples; /* which go to free() */
    size_t count;
    peaktag_info info; /* its strings are `format` alone */
    char format[8];
} excerpt;

/* Reads up to `most` samples from position `start`, with any gaps closed up. Ctrl-C ends it early.
 */
void excerpt_read(excerpt *self, input *from, const settings_options *settings, uint64_t start,
                  size_t most);

#endif
