#include "plugin/runtime/loader.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

/* The path is given a slash, so that the loader searches no folders of its own choosing. A library
 * is never unloaded: CUDA's runtime leaves threads and exit handlers in it. */
const char *loader_symbol(const char *path, const char *name, void **symbol) {
    char exact[PATH_MAX + 2];
    (void)snprintf(exact, sizeof exact, "%s%s", strchr(path, '/') ? "" : "./", path);
    void *library = dlopen(exact, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    if (!library)
        return dlerror(); // NOLINT(concurrency-mt-unsafe): glibc keeps it for each thread
    *symbol = dlsym(library, name);
    dlclose(library);
    return NULL;
}
