/* A SigMF collection: a file that lists recordings. */
#ifndef TOOLS_INPUT_COLLECTION_H
#define TOOLS_INPUT_COLLECTION_H

#include <stddef.h>

/* Their paths, in memory that lasts as long as the process. Exits if it is not one. */
char **collection_paths(const char *path, size_t *count);

#endif
