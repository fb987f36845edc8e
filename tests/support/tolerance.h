/* How far a float32 score may be from the float64 one.
 *
 * docs/definition.md promises 1e-4 of the score. A correlation that happens to cancel cannot keep
 * that, as an FFT's rounding error is the same at every lag. Three transforms of up to 18 stages
 * each round by 2^-24, which comes to an rms error of 7 * 2^-24 of the rms correlation. That is
 * sqrt(E / L) beside a window of energy E, and L is at least 8, so six deviations are under
 * 2^-20 sqrt(E). The floor is therefore on the score's root, and is 1e-12 for a score of 0. */
#ifndef TESTS_SUPPORT_TOLERANCE_H
#define TESTS_SUPPORT_TOLERANCE_H

#include <math.h>

#define TOLERANCE 1e-4

/* `contrast` is the energy of the loudest window that may share an FFT, over this one's. */
static inline double score_tolerance(double exact, double contrast) {
    const double of_root = 0x1p-20 * sqrt(contrast);
    return fmax(TOLERANCE * exact, of_root * (2 * sqrt(exact) + of_root));
}

#endif
