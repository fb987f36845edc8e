/* Chooses the reader for a file. The readers build on recording.h, and none calls back here. */
#ifndef READERS_OPEN_H
#define READERS_OPEN_H

#include "readers/recording.h"

/* Returns false, with the fault set, if it cannot. It goes to recording_close() either way. */
bool recording_open(recording *self, const char *path);

/* Whether a raw cf32 file of that name would be read as one. */
typedef enum { NAME_FITS, NAME_HINTS_OTHERWISE, NAME_SAYS_OTHERWISE } name_fit;
name_fit name_fit_for_cf32(const char *path);

#endif
