/* A recording and the settings each gain what only the other says of the format, the rate and the
 * channels. */
#ifndef TOOLS_INPUT_SETTLE_H
#define TOOLS_INPUT_SETTLE_H

#include "readers/recording.h"
#include "tools/command.h"

/* Exits if they disagree, and warns of what is doubtful in the file. */
void settle_file(const char *path, recording *file, settings_options *settings);

/* Exits, naming the setting to give, unless the settings have a format. */
setting_text settle_format(const char *name, const settings_options *settings);

#endif
