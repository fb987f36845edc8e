/* Writes events to stdout, for people or for programs. */
#ifndef TOOLS_DETECT_PRINT_H
#define TOOLS_DETECT_PRINT_H

#include <stdbool.h>

#include "peaktag/peaktag.h"

typedef enum { PRINT_TABLE, PRINT_JSONL, PRINT_CSV } print_style;

typedef struct {
    print_style style;
    double sample_rate;
    bool best; /* the events are frames' best lags */
    bool has_heading;
} printer;

/* Exits if the name is unknown. */
print_style print_style_named(const char *name);

/* Starts the output. A table's heading waits for its first row. */
print_style print_usual_style(void);
/* Sets all but the style. */
void print_prepare(printer *self, const peaktag_info *info);
void print_begin(printer *self);

/* Writes and flushes. Returns false if stdout takes no more. */
bool print_events(printer *self, const peaktag_event *events, size_t count);

#endif
