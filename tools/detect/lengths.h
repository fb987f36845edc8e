/* The references' lengths, by their names. */
#ifndef TOOLS_DETECT_LENGTHS_H
#define TOOLS_DETECT_LENGTHS_H

#include <jansson.h>

#include "tools/command.h"

/* It goes to json_decref(). */
static inline json_t *reference_lengths(peaktag *instance) {
    json_t *lengths = require_memory(json_object());
    for (uint32_t i = 0, count = info_of(instance).references; i < count; i++) {
        const peaktag_reference each = reference_at(instance, i);
        json_object_set_new(lengths, each.name, json_integer((json_int_t)each.length));
    }
    return lengths;
}

static inline uint64_t reference_length(const json_t *lengths, const char *name) {
    return (uint64_t)json_integer_value(json_object_get(lengths, name));
}

#endif
