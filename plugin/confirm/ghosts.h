/* Whether a signal is still there once the stronger ones about it, of any reference, are taken out.
 * A filter is linear, so they are taken out of its output, and no sample is read again. */
#ifndef PLUGIN_CONFIRM_GHOSTS_H
#define PLUGIN_CONFIRM_GHOSTS_H

#include "plugin/confirm/detection.h"

/* The values of scratch that it needs for each look. */
enum { GHOST_SCRATCH = 2 };

/* `all` is in order of index, and holds every sighting that may overlap `one`. */
bool is_ghost(const detection *one, const detection *all, size_t count, cf32 *scratch);

/* The same, where `all` are taken to be no ghosts themselves. */
bool is_plain_ghost(const detection *one, const detection *all, size_t count, cf32 *scratch);

/* How many of its row are stronger, within `spacing` of it, and no ghosts. */
uint32_t signals_over(const detection *one, const detection *all, size_t count, cf32 *scratch);

#endif
