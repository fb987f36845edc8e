#include "plugin/runtime/backends.h"

#include <limits.h>

#include "host_dsp/common/host_backend.h"
#include "plugin/beside_core.h"
#include "plugin/runtime/loader.h"

#define CUDA_LIBRARY "libpeaktag-cuda.so"

static int load_cuda(const settings *wanted, const backend_table **table) {
    char usual[PATH_MAX];
    path_beside_core(CUDA_LIBRARY, usual, sizeof usual);
    const char *path = wanted->cuda_library ? wanted->cuda_library : usual;
    void *symbol = NULL;
    const char *fault = loader_symbol(path, BACKEND_SYMBOL, &symbol);
    if (fault)
        return fail(PEAKTAG_ERROR_BACKEND,
                    "no CUDA library (%s); build with the CUDA Toolkit, or set cuda.library",
                    fault);
    *table = symbol;
    if (!*table || (*table)->version != BACKEND_VERSION)
        return fail(PEAKTAG_ERROR_BACKEND,
                    "%s is not the CUDA back end of peaktag " PEAKTAG_VERSION
                    "; install both from one build",
                    path);
    return PEAKTAG_OK;
}

int backend_open_like(backend *self, const backend *like, const backend_host *host) {
    TRY(like->table->open(host, &self->handle, self->device, sizeof self->device));
    self->table = like->table;
    self->timeout = like->timeout;
    return PEAKTAG_OK;
}

int backend_open(backend *self, uint32_t which, const settings *wanted, const backend_host *host) {
    backend like = {which == BACKEND_CPU ? &cpu_backend : &liquid_backend,
                    .timeout = wanted->cuda_timeout};
    if (which == BACKEND_CUDA)
        TRY(load_cuda(wanted, &like.table));
    return backend_open_like(self, &like, host);
}

int backend_attach(backend *self, const backend_host *host, ring_pair rings) {
    self->rings = rings;
    self->keeps_samples =
        self->table->resident && (host->device_input || host->sample_stages->count > 0);
    return self->table->attach(self->handle, &rings, &self->ring_bytes);
}

void backend_close(backend *self) {
    if (self->table && !atomic_load(&self->hung))
        self->table->close(self->handle);
    self->table = NULL;
}

static int check_stages(const stage_chain *chain) {
    for (const user_stage *each = chain->items; each < chain->items + chain->count; each++)
        if (!each->calls.twin)
            return fail(PEAKTAG_ERROR_BACKEND, "stage \"%s\" has no CPU twin", each->name);
    return PEAKTAG_OK;
}

int backend_check_cpu(const backend_host *host) {
    if (host->device_input)
        return fail(PEAKTAG_ERROR_BACKEND, "cuda.input = \"device\" leaves the host no samples");
    TRY(check_stages(host->sample_stages));
    return check_stages(host->score_stages);
}

int backends_note_fault(backend_set *self) {
    (void)snprintf(self->fallback, MESSAGE_CAPACITY, "%s", peaktag_last_error());
    if (backend_check_cpu(&self->host) == PEAKTAG_OK)
        return PEAKTAG_OK;
    return fail(PEAKTAG_ERROR_BACKEND, "%s; and there is no fallback to the CPU, as %s",
                self->fallback, peaktag_last_error());
}

int backend_answer(backend *self, int code, bool late) {
    if (!atomic_load(&self->hung) && !(code == BACKEND_BUSY && late))
        return code;
    atomic_store(&self->hung, true);
    return fail(PEAKTAG_ERROR_BACKEND,
                "no answer in %g s; if the GPU is only busy, raise cuda.timeout", self->timeout);
}

void backend_blame_stages(const backend *self) {
    char names[MESSAGE_CAPACITY / 2] = "";
    if (self->table->resident)
        self->table->resident->name_busy_stages(self->handle, names, sizeof names);
    if (*names)
        set_error(PEAKTAG_ERROR_BACKEND, "%s (while running %s)", peaktag_last_error(), names);
}
