/* Real samples hold a burst's mirror image too. Wherever their bands overlap, it would count as the
 * burst's residual. */
#ifndef PEAKS_FIT_IMAGE_H
#define PEAKS_FIT_IMAGE_H

#include "peaks/window.h"

/* Whether a burst at that frequency has an image, and one that does not count as the burst itself,
 * as a real reference's does. It overwrites the scratch's SPARE. */
PORTABLE bool image_is_distinct(const peak_window *window, double frequency);

/* Whether its carrier is two spectral lines, as that of a real reference is unless it lies at 0 Hz.
 * It overwrites the scratch's SPARE. */
PORTABLE bool image_doubles_carrier(const peak_window *window, double frequency);

/* The share of the burst's band that its image's band covers. */
PORTABLE double image_overlap(const peak_window *window, double frequency);

/* Cancels, from a window's `samples`, the part of a signal's image that the signal itself lacks.
 * Both have been shifted down by `shift`. It overwrites the second half of the scratch's SPARE. */
PORTABLE void image_cancel(const peak_window *window, const cf32 *signal, double shift,
                           cf32 *samples);

#endif
