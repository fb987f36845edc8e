/* Settings as people type them, normalised into text that libconfig reads correctly.
 *
 * libconfig wraps large whole numbers, turns a Windows path's backslashes into control characters,
 * lets a comment run to the end of the file, and exits on a bad @include. So comments and includes
 * are dealt with here, and every number reaches it as a float. */
#ifndef PLUGIN_SETTINGS_TEXT_H
#define PLUGIN_SETTINGS_TEXT_H

#include <stddef.h>

#define TEXT_DOT '*' /* libconfig allows no dot in a name, so one reaches it as this */

enum { TEXT_MOST_FILES = 64 };

typedef struct {
    const char *file; /* or NULL, in an override */
    unsigned line;
} text_place;

typedef struct {
    const char *override; /* "key = value", for text that is in no file */
    char *plain;          /* for libconfig */
    text_place *places;   /* where each of its lines was written */
    size_t plain_bytes, places_bytes;
    char *files[TEXT_MOST_FILES];
    size_t file_count;
} settings_text;

/* Reads a file, or the override if the path is NULL, into a text that is otherwise zeroed. It goes
 * to text_free() whether or not this succeeds. */
int text_read(settings_text *self, const char *path);
void text_free(settings_text *self);

typedef struct {
    char text[400];
} place_name;

/* "radio.cfg:3" */
place_name text_origin(const settings_text *self, text_place place);

/* Resolves a path against a file's folder. The result is to be freed. NULL if memory runs out. */
char *text_path_from(const char *file, const char *path);

/* iconv(): returns the bytes written to `text`, or SIZE_MAX if they are malformed or do not fit. */
size_t text_recode(const char *from, const char *bytes, size_t length, const char *to, void *text,
                   size_t room);

#endif
