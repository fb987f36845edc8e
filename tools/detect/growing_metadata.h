/* A SigMF metadata file whose lists grow, and which is whole JSON at every moment.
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

/* Places in the file. */
typedef struct {
    off_t start, last, blanks, end; /* `last` is where the newest item starts */
} growing_list;

/* It starts zeroed, but for the first two. */
typedef struct {
    draft name;
    json_t *global;
    FILE *file;
    growing_list lists[LIST_COUNT];
} growing_metadata;

/* These return false with errno set, and then the file says what it did before. */

/* Writes the file anew, with `global` as it now is, and with room for more items or with none. */
bool growing_rewrite(growing_metadata *self, bool with_room);
/* It releases the item. Any rewrite of its own comes before the item is added. */
bool growing_append(growing_metadata *self, list_number number, json_t *item);
/* Takes back the item that has just been appended. */
bool growing_retract(growing_metadata *self, list_number number);

#endif
