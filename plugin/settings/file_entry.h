/* Adds the reference that an entry takes from a file, at the stream's sample rate. */
#ifndef PLUGIN_SETTINGS_FILE_ENTRY_H
#define PLUGIN_SETTINGS_FILE_ENTRY_H

#include "plugin/settings/settings.h"

int file_entry_add(settings *self, const list_entry *entry);

#endif
