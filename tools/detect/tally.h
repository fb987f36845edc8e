/* How often each reference was found on each channel, and its best event. */
#ifndef TOOLS_DETECT_TALLY_H
#define TOOLS_DETECT_TALLY_H

#include "tools/command.h"

typedef struct {
    uint64_t count;
    peaktag_event best;
} tally_row;

/* The rows are in order of name, and then of channel. The owner frees them. */
typedef struct {
    tally_row *rows;
    size_t count;
} tally;

void tally_add(tally *self, const peaktag_event *event);

/* The highest cn0_dbhz or peak_snr_db of a reference's best events, on any channel; or 0. */
double tally_highest(const tally *self, const char *name, bool by_cn0);

#endif
