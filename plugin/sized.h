/* Public structs start with their size, so that callers built against any version are served. */
#ifndef PLUGIN_SIZED_H
#define PLUGIN_SIZED_H

#include <stddef.h>
#include <string.h>

#include "plugin/error.h"

/* The size of a struct as far as the last field of its first version, which no caller may lack. */
// NOLINTNEXTLINE(bugprone-sizeof-expression): the field may be a pointer
#define SIZE_THROUGH(type, field) (offsetof(type, field) + sizeof(((type *)0)->field))

/* Copies a caller's struct into ours. Fields that the caller does not know become zero. */
static inline int sized_read(void *ours, size_t our_size, const void *theirs, size_t least,
                             const char *type) {
    memset(ours, 0, our_size);
    if (!theirs || *(const size_t *)theirs < least)
        return fail(PEAKTAG_ERROR_USAGE, "pass a %s whose `size` is sizeof(%s)", type, type);
    const size_t their_size = *(const size_t *)theirs;
    memcpy(ours, theirs, their_size < our_size ? their_size : our_size);
    return PEAKTAG_OK;
}

#define SIZED_READ(type, last, ours, theirs)                                                       \
    sized_read(ours, sizeof(type), theirs, SIZE_THROUGH(type, last), #type)

/* Copies our struct into a caller's of `their_size`. Fields that we do not know become zero. */
static inline void sized_write(void *theirs, size_t their_size, const void *ours, size_t our_size) {
    memcpy(theirs, ours, their_size < our_size ? their_size : our_size);
    if (their_size > our_size)
        memset((char *)theirs + our_size, 0, their_size - our_size);
    *(size_t *)theirs = their_size;
}

#endif
