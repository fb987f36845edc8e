/* What a `peaktag` handle holds. */
#ifndef PLUGIN_API_INSTANCE_H
#define PLUGIN_API_INSTANCE_H

#include "plugin/stream/engine.h"
#include "plugin/runtime/stage_set.h"

struct peaktag {
    stream stream;
    engine engine;
    settings settings;
    name_list names;
    stage_set stages;
    backend_host host;
    backend_set backends;
    bool has_stream;
    pthread_mutex_t changing; /* one change of references at a time; guards `names` */
};

static inline int fail_null(const char *function) {
    return fail(PEAKTAG_ERROR_USAGE, "%s() was given a NULL pointer", function);
}

static inline backend *current_backend(peaktag *self) {
    stream_lock(&self->stream);
    backend *current = self->backends.current;
    stream_unlock(&self->stream);
    return current;
}

/* A shallow copy, with the threshold that now holds. */
static inline settings current_settings(peaktag *self) {
    stream_lock(&self->stream);
    const settings current = self->settings;
    stream_unlock(&self->stream);
    return current;
}

void destroy_banks(bank *list);

#endif
