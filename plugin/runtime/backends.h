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
    atomic_bool hung;    /* so closing it would never return, and what it has is left to it */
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
int backend_attach(backend *self, const backend_host *host, ring_pair rings);
void backend_close(backend *self);

/* PEAKTAG_OK if the CPU can do the work, or else an error whose message is the reason. */
int backend_check_cpu(const backend_host *host);

/* Keeps the last error as the reason for using the spare, and fails if that cannot do the work. */
int backends_note_fault(backend_set *self);

/* Ask this before polling: a thread that loses its core after the poll must not blame the GPU. */
static inline bool backend_is_late(const backend *self, int64_t since_ns) {
    return (double)(now_ns() - since_ns) > self->timeout * 1e9;
}

/* Gives back a poll's code, unless it is BACKEND_BUSY too late: then the back end has hung, and
 * none of its later answers counts. */
int backend_answer(backend *self, int code, bool late);

/* Adds to the message of a failure the stages that were running, and gives back its code. */
int backend_blame_stages(const backend *self, int code);

#endif
