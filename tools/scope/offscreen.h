/* An OpenGL context that needs no display, through EGL. */
#ifndef TOOLS_SCOPE_OFFSCREEN_H
#define TOOLS_SCOPE_OFFSCREEN_H

#include "tools/command.h"

/* Makes it current on this thread, on the GPU that the settings name if it can. Exits with a
 * message if there is none to be had. */
void offscreen_open(int width, int height, const settings_options *settings);
void offscreen_close(void);

#endif
