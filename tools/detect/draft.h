/* A file that is written beside another, and then takes its place in one step. */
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

/* Opens it to write and read, with the old file's owner and mode. NULL sets errno. */
FILE *draft_open(const draft *self);

/* Puts it in place if all of it was written. Otherwise it is removed, and errno says why. Either
 * way, `file` stays open. It may be NULL. */
bool draft_commit(const draft *self, FILE *file);

#endif
