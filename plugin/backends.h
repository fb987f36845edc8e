/* Finds and opens a back end. */
#ifndef PLUGIN_BACKENDS_H
#define PLUGIN_BACKENDS_H

#include "plugin/settings/settings.h"
#include "seam/backend.h"

typedef struct {
    const backend_table *table;
    void *handle;
    char device[256];
} backend;

/* What `auto` falls back to in this build. */
uint32_t backend_fallback(void);

/* `which` is a BACKEND_ other than BACKEND_AUTO. */
int backend_open(backend *self, uint32_t which, const settings *wanted, const backend_host *host);
void backend_close(backend *self);

#endif
