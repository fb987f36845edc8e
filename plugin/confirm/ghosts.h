/* Detects ghosts: peaks that vanish once the stronger signals of any reference are cancelled. The
 * filter is linear, so they are cancelled at its output, and no sample is read again. */
#ifndef PLUGIN_CONFIRM_GHOSTS_H
#define PLUGIN_CONFIRM_GHOSTS_H

#include "plugin/confirm/detection.h"

/* The values of scratch that it needs for each period. */
enum { GHOST_SCRATCH = 2 };

/* `all` is in order of index, and holds every detection that may overlap `one`. */
bool is_ghost(const detection *one, const detection *all, size_t count, cf32 *scratch);

/* The same, where `all` are taken to be no ghosts themselves. */
bool is_plain_ghost(const detection *one, const detection *all, size_t count, cf32 *scratch);

/* How many detections of its reference and channel are stronger, within `spacing` and its band, and
 * not ghosts. */
uint32_t signals_over(const detection *one, const detection *all, size_t count, cf32 *scratch);

#endif
