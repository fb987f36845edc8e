/* Checks an entry of `references` that names a channel. */
#ifndef PLUGIN_SETTINGS_LIVE_ENTRY_H
#define PLUGIN_SETTINGS_LIVE_ENTRY_H

#include "plugin/settings/settings.h"

/* Names the entry if it has no name. The stored references must have been added. */
int live_entry_check(const settings *self, list_entry *entry);

/* Fails with a message about a live reference that has been named. */
#define live_refuse(entry, format, ...)                                                            \
    fail_at((entry)->origin, "references: \"%s\": " format, (entry)->name, ##__VA_ARGS__)

#endif
