/* A bump allocator for one job's scratch. With `memory` NULL, it only adds up the sizes. */
#ifndef HOST_DSP_COMMON_ARENA_H
#define HOST_DSP_COMMON_ARENA_H

#include "backend/ring.h"

typedef struct {
    char *memory;
    size_t capacity, used;
} arena;

/* Aligned for any vector width, and not cleared. */
static inline void *arena_take(arena *self, size_t count, size_t size) {
    void *taken = self->memory ? self->memory + self->used : NULL;
    self->used += divide_up(count * size, 64) * 64;
    return taken;
}

#endif
