/* Which keys an entry of `references` gives. */
#ifndef PLUGIN_SETTINGS_ENTRY_KEYS_H
#define PLUGIN_SETTINGS_ENTRY_KEYS_H

#include "plugin/settings/settings.h"

bool entry_gives(const list_entry *entry, const char *key);

static inline bool entry_is_live(const list_entry *entry) {
    return entry_gives(entry, "channel");
}

/* Refuses any key that is in neither `common` nor `own`, in which each key ends with a space. */
int entry_check_keys(const list_entry *entry, const char *what, const char *common,
                     const char *own);

#endif
