#include "tools/input/collection.h"

#include <string.h>

#include "readers/metadata.h"
#include "tools/command.h"

/* A stream is {"name": ..., "hash": ...}, or the same two in an array. */
char **collection_paths(const char *path, size_t *count) {
    recording file = {.descriptor = -1};
    metadata about = {0};
    if (!metadata_load(&about, &file, path))
        exit_usage("%s %s", path, file.fault);
    const json_t *streams =
        json_object_get(json_object_get(about.root, "collection"), "core:streams");
    *count = json_array_size(streams);
    if (*count == 0)
        exit_usage("%s lists no recordings; name them in its collection's core:streams", path);
    static char **paths;
    paths = (char **)allocate(*count, sizeof *paths);
    for (size_t i = 0; i < *count; i++) {
        const json_t *stream = json_array_get(streams, i);
        const char *name = json_string_value(
            json_is_array(stream) ? json_array_get(stream, 0) : json_object_get(stream, "name"));
        if (!name)
            exit_usage("%s has no name for stream %zu; give each its recording's", path, i);
        if (asprintf(&paths[i], "%.*s%s%s", *name == '/' ? 0 : (int)(basename(path) - path), path,
                     name, has_ending(name, ".sigmf-meta .sigmf-data") ? "" : ".sigmf-meta") < 0)
            exit_running("out of memory");
    }
    metadata_free(&about);
    return paths;
}
