/* Arrays that grow to the most that they have had to hold. */
#ifndef PLUGIN_GROWING_H
#define PLUGIN_GROWING_H

#include <stdlib.h>
#include <string.h>

#include "plugin/error.h"

/* Starts zeroed. `items` goes to free(). */
#define GROWING(type)                                                                              \
    struct {                                                                                       \
        type *items;                                                                               \
        size_t capacity;                                                                           \
    }

/* Makes room for `count` items in any struct with those two fields. It keeps the items, but may
 * move them. Returns PEAKTAG_OK or PEAKTAG_ERROR_MEMORY. */
#define RESERVE(list, count)                                                                       \
    reserve_items((void *)&(list)->items, &(list)->capacity, count, sizeof *(list)->items)

static inline int reserve_items(void *pointer, size_t *capacity, size_t count, size_t size) {
    void *old = NULL;
    if (count <= *capacity)
        return PEAKTAG_OK;
    memcpy((void *)&old, pointer, sizeof old);
    void *items = realloc(old, 2 * count * size);
    if (!items)
        return fail_memory("the peaks found");
    memcpy(pointer, (const void *)&items, sizeof items);
    *capacity = 2 * count;
    return PEAKTAG_OK;
}

#endif
