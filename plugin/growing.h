/* Memory that grows to the most that it has had to hold. */
#ifndef PLUGIN_GROWING_H
#define PLUGIN_GROWING_H

#include <stdlib.h>

#include "plugin/error.h"

/* Starts zeroed. `items` goes to free(). */
typedef struct {
    void *items;
    size_t bytes;
} growing;

/* It keeps what it holds, but may move it. */
static inline int growing_reserve(growing *self, size_t count, size_t size) {
    if (count * size <= self->bytes)
        return PEAKTAG_OK;
    void *items = realloc(self->items, 2 * count * size);
    if (!items)
        return fail_memory("the peaks found");
    *self = (growing){items, 2 * count * size};
    return PEAKTAG_OK;
}

#endif
