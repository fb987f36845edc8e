/* Finds the two files of a SigMF recording in an archive. */
#ifndef READERS_UNPACK_H
#define READERS_UNPACK_H

#include "readers/metadata.h"

/* Afterwards the samples are the recording's bytes from *start up to its file_bytes. */
bool unpack_sigmf(recording *file, metadata *about, uint64_t *start);

#endif
