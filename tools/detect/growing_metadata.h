/* A SigMF metadata file whose lists grow, and which is valid JSON at every moment.
 *
 *     {"global": {...}, "captures": [ items  blanks ], "annotations": [ items  blanks ]}
 *
 * An item overwrites blanks, in one write inside one page, which a kill cannot tear. When a list
 * runs out of them, a copy with twice the room takes the file's place. */
#ifndef TOOLS_DETECT_GROWING_METADATA_H
#define TOOLS_DETECT_GROWING_METADATA_H

#include <jansson.h>
#include <sys/types.h>

#include "tools/detect/draft.h"

typedef enum { LIST_CAPTURES, LIST_ANNOTATIONS, LIST_COUNT } list_number;

/* Byte offsets in the file. */
typedef struct {
    off_t start, last, blanks, end; /* `last` is where the newest item starts */
} growing_list;

/* Set `name` and `global`, and zero the rest. */
typedef struct {
    draft name;
    json_t *global;
    FILE *file;
    growing_list lists[LIST_COUNT];
} growing_metadata;

/* On failure these return false, set errno, and leave the JSON as it was. */

/* Writes the file anew, with `global` as it now is, and with room for more items or with none. */
bool growing_rewrite(growing_metadata *self, bool with_room);
/* Releases the item. If the list is full, the file is rewritten first. */
bool growing_append(growing_metadata *self, list_number number, json_t *item);
/* Takes back the item that has just been appended. */
bool growing_retract(growing_metadata *self, list_number number);

#endif
