/* One entry of the `references` list, as it is written, and what it adds to the references. */
#ifndef PLUGIN_SETTINGS_ENTRY_H
#define PLUGIN_SETTINGS_ENTRY_H

#include "plugin/settings/settings.h"

typedef struct {
    char *name, *file;
    uint32_t format;
} reference_entry;

extern const setting entry_table[];

int entry_add(settings *self, const reference_entry *entry, const char *origin);

#endif
