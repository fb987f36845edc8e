/* A progress bar on stderr, for long work on a terminal. */
#ifndef TOOLS_PROGRESS_H
#define TOOLS_PROGRESS_H

#include "tools/command.h"

typedef struct {
    uint64_t total; /* 0 shows no bar */
    double started, next_drawing;
    bool drawn;
} progress;

progress progress_begin(uint64_t total);

/* `label` follows the bar. With none, `done` is in samples, and their rate and the time left do. */
void progress_show(progress *self, uint64_t done, const char *label);

/* Takes the bar off its line, so that something else can be written there. */
void progress_clear(progress *self);

#endif
