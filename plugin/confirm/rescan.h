/* Searches the residual about a peak, over the whole grid. */
#ifndef PLUGIN_CONFIRM_RESCAN_H
#define PLUGIN_CONFIRM_RESCAN_H

#include "peaks/window.h"

/* The values that it needs beyond the window's scratch, 64-byte aligned. */
size_t rescan_room(const peak_window *at);

/* Moves the window to the cell, among its lags, at which the residual scores highest. */
void rescan(peak_window *window, cf32 *room, const number_range *skipped, size_t skipped_count);

#endif
