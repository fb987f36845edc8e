/* Checks an entry of `references` that names a channel. */
#ifndef PLUGIN_SETTINGS_LIVE_ENTRY_H
#define PLUGIN_SETTINGS_LIVE_ENTRY_H

#include "plugin/settings/settings.h"

/* It gives the entry a name if it has none. The other references have been added. */
int live_entry_check(const settings *self, list_entry *entry);

/* Fails with what is wrong with one that has its name. */
#define live_refuse(entry, format, ...)                                                            \
    fail_at((entry)->origin, "references: \"%s\": " format, (entry)->name, ##__VA_ARGS__)

#endif
