/* Settings as people type them, made into text that libconfig reads as they meant it.
 *
 * libconfig wraps large whole numbers, turns a Windows path's backslashes into control characters,
 * lets a comment run to the end of the file, and exits on a bad @include. So comments and includes
 * are dealt with here, and every number reaches it as a float. */
#ifndef PLUGIN_SETTINGS_SOURCE_H
#define PLUGIN_SETTINGS_SOURCE_H

#include <stdbool.h>
#include <stdio.h>

/* libconfig allows no dot in a name, so one reaches it as this. */
#define SOURCE_DOT '*'

typedef struct {
    const char *file; /* or NULL, in an override */
    unsigned line;
} source_place;

enum { SOURCE_MOST_FILES = 64 };

typedef struct {
    char *text;
    size_t length;
    FILE *out;            /* which writes the text */
    source_place *places; /* of each of its lines */
    size_t lines, bytes_read;
    char *files[SOURCE_MOST_FILES];
    size_t file_count;
    const char *override; /* what messages call text that is in no file */
} settings_source;

/* Each fills in *self, which goes to source_free() whether or not it succeeds. */
int source_from_file(settings_source *self, const char *path);
int source_from_override(settings_source *self, const char *assignment);
void source_free(settings_source *self);

/* Where a line of the text, from 1, was written. */
source_place source_place_of(const settings_source *self, unsigned line);

typedef struct {
    char text[400];
} origin;

/* "radio.cfg:3" */
origin source_origin(const settings_source *self, source_place place);

/* A path as a file's own folder sees it, to be freed. NULL if memory runs out. */
char *source_path_from(const char *file, const char *path);

#endif
