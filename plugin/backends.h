/* Finds and opens a back end. */
#ifndef PLUGIN_BACKENDS_H
#define PLUGIN_BACKENDS_H

#include <stdatomic.h>

#include "plugin/error.h"
#include "plugin/settings/settings.h"
#include "seam/backend.h"

typedef struct {
    const backend_table *table;
    void *handle;
    char device[256];
    uint64_t ring_bytes; /* on the device */
    atomic_bool hung;    /* so closing it would never return, and what it has is left to it */
} backend;

typedef struct {
    backend chosen, spare;
    backend *current;                /* under the stream's lock */
    char fallback[MESSAGE_CAPACITY]; /* why not cuda, once `current` is the spare */
} backend_set;

/* What `auto` falls back to in this build. */
uint32_t backend_fallback(void);

/* `which` is a BACKEND_ other than BACKEND_AUTO. */
int backend_open(backend *self, uint32_t which, const settings *wanted, const backend_host *host);
void backend_close(backend *self);

#endif
