/* The Doppler cut: a peak's residual, correlated at the peak's lag and the frequencies beside it.
 *
 * A click, or a step of gain on a strong signal, has a wide spectrum. Its part in a narrow band may
 * be a good copy of a beep or a pulse. But it matches as well at other frequencies, and a burst
 * does not. */
#ifndef PEAKS_DECIDE_DOPPLER_CUT_H
#define PEAKS_DECIDE_DOPPLER_CUT_H

#include "peaks/fit/fit.h"

/* The mean power there, over the fit's, less a margin for its error. It goes by the geometric mean,
 * which another tone hardly raises. Follows the fit, and overwrites the scratch's SPARE, SPECTRUM,
 * RAMP and EXTENDED. */
PORTABLE double doppler_cut_level(const peak_window *window, const whitened_reference *wanted,
                                  const signal_fit *fit);

#endif
