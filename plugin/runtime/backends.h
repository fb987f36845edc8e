/* Finds and opens a back end. */
#ifndef PLUGIN_RUNTIME_BACKENDS_H
#define PLUGIN_RUNTIME_BACKENDS_H

#include <stdatomic.h>

#include "backend/backend.h"
#include "plugin/error.h"
#include "plugin/runtime/eventcount.h"
#include "plugin/settings/settings.h"

typedef struct {
    const backend_table *table;
    void *handle;
    char device[256];
    double timeout;      /* seconds */
    ring_pair rings;     /* on the host */
    uint64_t ring_bytes; /* on the device */
    bool keeps_samples;  /* the host's searched ring has only what is fetched */
    atomic_bool hung;    /* closing it would never return, so its memory is never freed */
} backend;

/* An instance's back ends, and what it lends them. */
typedef struct {
    const settings *wanted;
    backend_host host;
    backend chosen, spare;
    backend *_Atomic current;
    char fallback[MESSAGE_CAPACITY]; /* why not cuda, once `current` is the spare */
} backend_set;

/* `which` is a BACKEND_ other than BACKEND_AUTO. */
int backend_open(backend *self, uint32_t which, const settings *wanted, const backend_host *host);
/* Opens another instance of a back end that is open. */
int backend_open_like(backend *self, const backend *like, const backend_host *host);
int backend_attach(backend *self, const backend_host *host, ring_pair rings);
void backend_close(backend *self);

/* PEAKTAG_OK if the CPU can do the work, or else an error whose message is the reason. */
int backend_check_cpu(const backend_host *host);

/* Keeps the last error as the reason for using the spare, and fails if that cannot do the work. */
int backends_note_fault(backend_set *self);

/* Call this before the poll, so that a thread that is preempted after it does not blame the GPU. */
static inline bool backend_is_late(const backend *self, int64_t since_ns) {
    return (double)(now_ns() - since_ns) > self->timeout * 1e9;
}

/* Returns a poll's code. BACKEND_BUSY when `late` marks the back end as hung, and from then on
 * every answer is an error. */
int backend_answer(backend *self, int code, bool late);

/* Adds the names of the stages that were running to the last error's message. */
void backend_blame_stages(const backend *self);

#endif
