/* The scope's window. Its three threads wait for nothing of each other's: the caller's takes the
 * keys, one draws, and one plays the stream. */
#ifndef TOOLS_SCOPE_WINDOW_H
#define TOOLS_SCOPE_WINDOW_H

#include "tools/scope/canvas.h"
#include "tools/scope/player.h"

/* Runs until the window is closed or the input is interrupted. Returns the exit status. */
int window_run(player *stream, canvas_controls controls);

#endif
