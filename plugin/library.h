/* Loads the shared objects that the core uses: the CUDA back end, and stages. */
#ifndef PLUGIN_LIBRARY_H
#define PLUGIN_LIBRARY_H

#include <stddef.h>

/* The path of a file in the folder of libpeaktag itself. */
void library_beside_core(const char *name, char *path, size_t capacity);

/* Returns NULL, or why the file cannot be loaded. *symbol is NULL if it has none of that name. */
const char *library_symbol(const char *path, const char *name, void **symbol);

#endif
