/* Whether a peak stands out of the noise that is really there, whatever its colour.
 *
 * Noise that crowds into the reference's own band scores higher than white noise does. How much
 * higher is read off a window's spectrum: first the peak's own window, less the signal, and then,
 * if that leaves doubt, the windows before it. Only the ring's samples go into this, so every back
 * end and every size of push comes to the same verdict. */
#ifndef PLUGIN_DETECT_NOISE_H
#define PLUGIN_DETECT_NOISE_H

#include "plugin/detect/refine.h"

enum { NOISE_WINDOWS = 64 }; /* the most that are read before a peak's own */

bool noise_is_exceeded(const peak_site *site, double pfa);

#endif
