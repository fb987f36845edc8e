/* SigMF's metadata, as JSON to look things up in and as the text that it was read from. */
#ifndef READERS_METADATA_H
#define READERS_METADATA_H

#include <jansson.h>

#include "readers/recording.h"

enum { METADATA_MOST_BYTES = 64 << 20 };

/* JSON allows more than jansson holds: numbers of any size, NULs and lone surrogates. `tamed` is
 * the text with a stand-in of the same length for each, so that places in the two agree. `root` is
 * read from that, and so whatever is written back must come from `text`. */
typedef struct {
    char *text, *tamed; /* each ends in a NUL */
    size_t length;
    json_t *root;
} metadata;

/* These return false with the recording's fault set. It goes to metadata_free() either way. */
bool metadata_load(metadata *self, recording *file, const char *path);
/* Or in two steps, between which the caller fills in `text`. */
bool metadata_reserve(metadata *self, recording *file, uint64_t length);
bool metadata_parse(metadata *self, recording *file);
void metadata_free(metadata *self);

/* Whether it is a whole number from 0 to 2^63 - 1. If so, *value is set. */
bool metadata_whole(const json_t *number, uint64_t *value);

#endif
