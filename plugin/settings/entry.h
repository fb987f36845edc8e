/* What an entry of the `references` list adds to the references. */
#ifndef PLUGIN_SETTINGS_ENTRY_H
#define PLUGIN_SETTINGS_ENTRY_H

#include "plugin/settings/entry_keys.h"

/* Reads or generates the entry's references, once the sample rate is known. */
int entry_add(settings *self, const list_entry *entry);

/* Lists the built-in waveforms and the keys that each takes. */
void entry_describe_waveforms(FILE *out);

#endif
