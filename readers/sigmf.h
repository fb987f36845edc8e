/* SigMF's metadata, for those that write it too. */
#ifndef READERS_SIGMF_H
#define READERS_SIGMF_H

#include <jansson.h>

#include "readers/recording.h"

enum { SIGMF_MOST_BYTES = 64 << 20 };

/* Returns NULL, with the recording's fault set, if it cannot. */
json_t *sigmf_load(recording *self, const char *path);

#endif
