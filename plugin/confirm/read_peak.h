/* Reads the symbols of a peak that the coherent search has found. */
#ifndef PLUGIN_CONFIRM_READ_PEAK_H
#define PLUGIN_CONFIRM_READ_PEAK_H

#include "plugin/confirm/detection.h"

/* Does nothing unless it is a peak of a known word. The window is on its row, and has a scratch.
 * With `may_refuse`, a peak whose symbols are clearly others is hidden. Returns false if memory
 * runs out. */
bool read_peak(const bank *of, peak_window window, bool may_refuse, detection *seen);

#endif
