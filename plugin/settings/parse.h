/* libconfig's syntax, read into the settings. */
#ifndef PLUGIN_SETTINGS_PARSE_H
#define PLUGIN_SETTINGS_PARSE_H

#include "plugin/settings/settings.h"

/* Paths in a file start from the file's folder. */
int parse_file(settings *self, const char *path);

/* Reads an override whose value is a list or a group. Paths start from the working folder. */
int parse_override(settings *self, const char *assignment);

#endif
