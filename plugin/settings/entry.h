/* One entry of the `references` list, as it is written, and what it adds to the references. */
#ifndef PLUGIN_SETTINGS_ENTRY_H
#define PLUGIN_SETTINGS_ENTRY_H

#include "host_dsp/waveforms/waveform.h"
#include "plugin/settings/settings.h"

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

/* Checks and stores one of the entry's values. */
int entry_assign(reference_entry *entry, const char *key, setting_value value, const char *origin);

/* Reads or generates the entry's references, once the sample rate is known. */
int entry_add(settings *self, const reference_entry *entry);

int entry_add_file(settings *self, const reference_entry *entry, const char *name);

bool entry_gives(const reference_entry *entry, const char *key);
void entries_free(reference_entry *list);

/* Lists the built-in waveforms and the keys that each takes. */
void entry_describe_waveforms(FILE *out);

#endif
