/* The path of a file that is installed beside libpeaktag.so. */
#ifndef PLUGIN_BESIDE_CORE_H
#define PLUGIN_BESIDE_CORE_H

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

static inline void path_beside_core(const char *name, char *path, size_t capacity) {
    static const char inside = 0;
    Dl_info own = {0};
    dladdr(&inside, &own);
    const char *slash = own.dli_fname ? strrchr(own.dli_fname, '/') : NULL;
    (void)snprintf(path, capacity, "%.*s/%s", slash ? (int)(slash - own.dli_fname) : 0,
                   slash ? own.dli_fname : "", name);
}

#endif
