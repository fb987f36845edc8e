/* Tells a sweep of any shape from other references. */
#ifndef PLUGIN_BANK_SWEEP_H
#define PLUGIN_BANK_SWEEP_H

#include "peaks/reference.h"

enum { SWEEP_TRANSFORMS = 3 };

/* Whether the sub-windows between those edges have bands of their own, so that a filter can take
 * some of them out and leave the rest. */
bool is_sweep(const cf32 *waveform, const uint32_t edges[SUBWINDOWS + 1], const transform *fft,
              cf32 *scratch);

#endif
