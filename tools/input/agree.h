/* Brings a recording and the settings to one format, rate and count of channels. */
#ifndef TOOLS_INPUT_AGREE_H
#define TOOLS_INPUT_AGREE_H

#include "tools/input/input.h"

/* Each gains what only the other says. Exits, naming both, if they disagree and neither prevails.
 */
void agree_with_settings(const char *path, recording *file, settings_options *settings);

#endif
