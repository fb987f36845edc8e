/* A progress bar on stderr, for long files on a terminal. */
#ifndef TOOLS_DETECT_PROGRESS_H
#define TOOLS_DETECT_PROGRESS_H

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    uint64_t total; /* samples; 0 shows no bar */
    double started, next_drawing;
    bool drawn;
} progress;

progress progress_begin(uint64_t total);
void progress_show(progress *self, uint64_t done);
/* Takes the bar off its line, so that something else can be written there. */
void progress_clear(progress *self);

#endif
