/* Loads the shared objects that the core uses: the CUDA back end, and stages. */
#ifndef PLUGIN_RUNTIME_LOADER_H
#define PLUGIN_RUNTIME_LOADER_H

/* Returns NULL, or why the file cannot be loaded. *symbol is NULL if it has none of that name. */
const char *loader_symbol(const char *path, const char *name, void **symbol);

#endif
