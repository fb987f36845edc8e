/* What an entry of the `references` list adds to the references. */
#ifndef PLUGIN_SETTINGS_ENTRY_H
#define PLUGIN_SETTINGS_ENTRY_H

#include "plugin/settings/settings.h"

/* Reads or generates the entry's references, once the sample rate is known. */
int entry_add(settings *self, const list_entry *entry);

/* Lists the built-in waveforms and the keys that each takes. */
void entry_describe_waveforms(FILE *out);

bool entry_gives(const list_entry *entry, const char *key);

static inline bool entry_is_live(const list_entry *entry) {
    return entry_gives(entry, "channel");
}

/* A key that would be ignored is more likely a mistake than a comment. Each list of those that are
 * allowed has a space after every key. */
int entry_check_keys(const list_entry *entry, const char *what, const char *common,
                     const char *own);

#endif
