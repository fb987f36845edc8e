/* The entries of the `references` list: built-in waveforms, files and live channels. */
#ifndef PLUGIN_SETTINGS_ENTRY_H
#define PLUGIN_SETTINGS_ENTRY_H

#include "plugin/settings/settings.h"

static inline bool entry_gives(const list_entry *entry, const char *key) {
    return entry->given >> (table_find(entry_table, key) - entry_table) & 1;
}

static inline bool entry_is_live(const list_entry *entry) {
    return entry_gives(entry, "channel");
}

bool entry_has_frequencies(const list_entry *entry);
/* The instance's own must have been settled. */
int entry_settle_frequencies(const settings *self, list_entry *entry);

/* Refuses any key that is in neither `common` nor `own`, in which each key ends with a space. A
 * stored reference also takes `frequency` and `carriers`. */
int entry_check_keys(const list_entry *entry, const char *what, const char *common,
                     const char *own);

/* Reads or generates the entry's references, once the sample rate is known. */
int entry_add(settings *self, list_entry *entry);
int file_entry_add(settings *self, const list_entry *entry);

/* Names the entry if it has no name. The stored references must have been added. */
int live_entry_check(const settings *self, list_entry *entry);
#define live_refuse(entry, format, ...)                                                            \
    fail_at((entry)->origin, "references: \"%s\": " format, (entry)->name, ##__VA_ARGS__)

/* Lists the built-in waveforms and the keys that each takes. */
void entry_describe_waveforms(FILE *out);

#endif
