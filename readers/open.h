/* Chooses the reader for a file. The readers build on recording.h, and none calls back here. */
#ifndef READERS_OPEN_H
#define READERS_OPEN_H

#include "readers/recording.h"

/* Returns false, with the fault set, if it cannot. It goes to recording_close() either way. */
bool recording_open(recording *self, const char *path);

/* Whether a raw cf32 file of that name would be read as one. */
bool name_allows_cf32(const char *path);

#endif
