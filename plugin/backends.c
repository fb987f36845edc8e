#include "plugin/backends.h"

#include <dlfcn.h>
#include <limits.h>
#include <string.h>

#include "host_dsp/host_backend.h"
#include "plugin/error.h"

#define CUDA_LIBRARY "libpeaktag-cuda.so"

#ifdef HAVE_FFTW
static const backend_table *const fast_table = &cpu_backend;
#else
static const backend_table *const fast_table = NULL;
#endif

uint32_t backend_fallback(void) {
    return fast_table ? BACKEND_CPU : BACKEND_LIQUID;
}

/* The path always has a slash, so that the loader searches no folders of its own choosing. */
static void cuda_library_path(const settings *wanted, char *path, size_t capacity) {
    Dl_info own = {0};
    if (wanted->cuda_library) {
        (void)snprintf(path, capacity, "%s%s", *wanted->cuda_library == '/' ? "" : "./",
                       wanted->cuda_library);
        return;
    }
    dladdr(&liquid_backend, &own);
    const char *slash = own.dli_fname ? strrchr(own.dli_fname, '/') : NULL;
    (void)snprintf(path, capacity, "%.*s/" CUDA_LIBRARY, slash ? (int)(slash - own.dli_fname) : 0,
                   slash ? own.dli_fname : "");
}

/* The library is never unloaded: CUDA's runtime leaves threads and exit handlers in it. */
static int load_cuda(const settings *wanted, const backend_table **table) {
    char path[PATH_MAX];
    cuda_library_path(wanted, path, sizeof path);
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    if (!library)
        return fail(PEAKTAG_ERROR_BACKEND,
                    "no CUDA library (%s); build with the CUDA Toolkit, or set cuda.library",
                    dlerror()); // NOLINT(concurrency-mt-unsafe): glibc keeps it for each thread
    *table = dlsym(library, BACKEND_SYMBOL);
    dlclose(library);
    if (!*table || (*table)->version != BACKEND_VERSION)
        return fail(PEAKTAG_ERROR_BACKEND,
                    "%s is not the CUDA back end of peaktag " PEAKTAG_VERSION
                    "; install both from one build",
                    path);
    return PEAKTAG_OK;
}

int backend_open(backend *self, uint32_t which, const settings *wanted, const backend_host *host) {
    const backend_table *table = which == BACKEND_CPU ? fast_table : &liquid_backend;
    if (which == BACKEND_CUDA)
        TRY(load_cuda(wanted, &table));
    if (!table)
        return settings_fail(wanted, "backend",
                             "backend = \"cpu\" needs FFTW, which this build left out; use "
                             "\"liquid\" or \"auto\"");
    TRY(table->open(host, &self->handle, self->device, sizeof self->device));
    self->table = table;
    return PEAKTAG_OK;
}

void backend_close(backend *self) {
    if (self->table && !atomic_load(&self->hung))
        self->table->close(self->handle);
    self->table = NULL;
}
