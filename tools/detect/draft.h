/* Replaces a file atomically: a draft is written beside it, and then renamed over it. */
#ifndef TOOLS_DETECT_DRAFT_H
#define TOOLS_DETECT_DRAFT_H

#include <limits.h>
#include <stdbool.h>
#include <stdio.h>

typedef struct {
    char path[PATH_MAX]; /* of the file that is replaced */
    char part[PATH_MAX + 32];
} draft;

/* A link is followed, so that it is the file behind it that is replaced. */
void draft_name(draft *self, const char *path);

/* Opens the draft, with the old file's owner and mode. Returns NULL and sets errno on failure. */
FILE *draft_open(const draft *self);

/* Renames the draft if all of it was written; otherwise removes it and sets errno. `file` stays
 * open, and NULL stands for a failure. */
bool draft_commit(const draft *self, FILE *file);

#endif
