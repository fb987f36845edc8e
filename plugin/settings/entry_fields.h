/* One entry of the `references` list, as it is written. Its keys are in settings.c. */
#ifndef PLUGIN_SETTINGS_ENTRY_FIELDS_H
#define PLUGIN_SETTINGS_ENTRY_FIELDS_H

#include "host_dsp/waveforms/waveform.h"
#include "plugin/settings/table.h"

typedef struct reference_entry {
    struct reference_entry *next;
    char *origin;   /* where it was written */
    uint64_t given; /* a bit for each row of the table */
    char *name, *file, *waveform, *ids;
    uint32_t format;
    double start, count;
    waveform_request request;
} reference_entry;

extern const setting entry_table[];

bool entry_gives(const reference_entry *entry, const char *key);

#endif
