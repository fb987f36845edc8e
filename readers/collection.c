/* A SigMF collection: a file that lists recordings. */
#include <argz.h>
#include <limits.h>
#include <string.h>

#include "readers/containers.h"

/* A stream is {"name": ..., "hash": ...}, or the same two in an array. */
static bool list_streams(recording *file, const char *path, const json_t *streams, char **paths,
                         size_t *bytes) {
    for (size_t i = 0; i < json_array_size(streams); i++) {
        const json_t *stream = json_array_get(streams, i);
        const char *name = json_string_value(
            json_is_array(stream) ? json_array_get(stream, 0) : json_object_get(stream, "name"));
        if (!name)
            return recording_refuse(file, "has no name for stream %zu; give each its recording's",
                                    i);
        char whole[PATH_MAX + 1]; /* one that is cut short is too long to open */
        (void)snprintf(whole, sizeof whole, "%.*s%s%s",
                       *name == '/' ? 0 : (int)(basename(path) - path), path, name,
                       has_ending(name, ".sigmf-meta .sigmf-data") ? "" : ".sigmf-meta");
        if (argz_add(paths, bytes, whole) != 0)
            return recording_refuse(file, "does not fit in memory");
    }
    return *paths || recording_refuse(
                         file, "lists no recordings; name them in its collection's core:streams");
}

bool collection_read(recording *file, const char *path, char **paths, size_t *bytes) {
    metadata about = {0};
    const bool read = metadata_load(&about, path)
                          ? list_streams(file, path,
                                         json_object_get(json_object_get(about.root, "collection"),
                                                         "core:streams"),
                                         paths, bytes)
                          : recording_refuse(file, "%s", about.fault);
    metadata_free(&about);
    return read;
}
