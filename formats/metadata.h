/* SigMF's metadata. Its two lists may be of any length, so they are read an item at a time. */
#ifndef FORMATS_METADATA_H
#define FORMATS_METADATA_H

#include <jansson.h>
#include <sys/types.h>

#include "backend/ring.h"

/* The most that is held in memory: one item, all but the lists, or the whole of an archive's. */
enum { METADATA_MOST_BYTES = 64 << 20 };

/* Where a list lies in the text, with its brackets. Both are 0 if there is no such list. */
typedef struct {
    off_t from, to;
} metadata_list;

/* JSON allows more than jansson holds: numbers of any size, NULs and lone surrogates. Values are
 * read with a stand-in for each, so whatever is written back must come from the text. */
typedef struct {
    json_t *root; /* in which the two lists are empty */
    metadata_list captures, annotations;
    off_t members_end; /* where another member of the root could go */
    FILE *source;
    char *text; /* all of it, if it is not in a file */
    size_t length;

    char *item; /* the text of the value that was read last, with a NUL */
    size_t item_length, item_capacity;
    int64_t line;
    bool in_list, at_start;
    char fault[400]; /* to follow the recording's name */
} metadata;

/* These return false with `fault` set. It goes to metadata_free() either way. */
bool metadata_load(metadata *self, const char *path);
/* Or in two steps, between which the caller fills in `text`. */
bool metadata_reserve(metadata *self, uint64_t length);
bool metadata_parse(metadata *self);
void metadata_free(metadata *self);

/* Goes to the start of a list. Each step then gives an item to release, or NULL after the last. */
void metadata_rewind(metadata *self, metadata_list list);
bool metadata_next(metadata *self, json_t **item);

/* A field of the global object, or NULL. */
const json_t *metadata_global(const metadata *self, const char *key);

/* Whether it is a whole number from 0 to 2^63 - 1. If so, *value is set. */
bool metadata_whole(const json_t *number, uint64_t *value);

#endif
