/* Writes events to stdout, for people or for programs. */
#ifndef TOOLS_DETECT_PRINT_H
#define TOOLS_DETECT_PRINT_H

#include "tools/detect/tally.h"

typedef enum { PRINT_USUAL, PRINT_TABLE, PRINT_JSONL, PRINT_CSV, PRINT_SUMMARY } print_style;

typedef struct {
    print_style style;
    double sample_rate;
    bool best;       /* the events are frames' best lags */
    bool has_delays; /* some have a live reference */
    bool has_heading;
    bool tallies; /* keeps `found` in any style, and not just for the summary */
    tally found;
    int error; /* the errno of a failed write, or 0 */
} printer;

/* Exits if the name is unknown. */
print_style print_style_named(const char *name);
/* The usual style is a table on a terminal, and JSON Lines elsewhere. */
print_style print_style_settled(print_style style);

/* Writes one cell, which a spreadsheet will keep as text. */
void print_csv_text(const char *text);

/* Starts the output. A table's heading waits for its first row. */
void print_begin(printer *self, const peaktag_info *info);

/* Writes and flushes. Returns false once a write has failed. */
bool print_events(printer *self, const peaktag_event *events, size_t count);

/* Writes the summary, if that is the style. */
void print_summary(const printer *self);
/* Frees the tally. Returns `status`, unless a write has failed. */
int print_finish(printer *self, int status);

#endif
