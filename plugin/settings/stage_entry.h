/* One entry of the `stages` list, as it is written. */
#ifndef PLUGIN_SETTINGS_STAGE_ENTRY_H
#define PLUGIN_SETTINGS_STAGE_ENTRY_H

#include "plugin/settings/table.h"

typedef struct stage_entry {
    struct stage_entry *next;
    char *origin; /* where it was written */
    char *name, *library, *arguments;
    bool is_bare; /* `library` was written with no folder */
} stage_entry;

int stage_entry_assign(stage_entry *entry, const char *key, setting_value value,
                       const char *origin);
void stage_entries_free(stage_entry *list);

#endif
