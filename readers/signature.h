/* Tells from its first bytes that a file or a stream is something other than raw samples. */
#ifndef READERS_SIGNATURE_H
#define READERS_SIGNATURE_H

#include "readers/recording.h"

/* No sign lies further in than the first of these, and the second is enough for nearly all. */
enum { SIGNATURE_BYTES = 4096, SIGNATURE_ENOUGH = 512 };

typedef struct {
    const char *what;    /* "a FLAC file"; NULL if the bytes may be samples */
    const char *cure;    /* how to get samples out of it */
    container container; /* CONTAINER_RAW if there is no reader for it */
} signature;

signature signature_of(const unsigned char *head, size_t length);

#endif
