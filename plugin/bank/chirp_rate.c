/* The correlation r of samples with those one earlier has their mean frequency as its phase, and
 * 1 - |r| grows with the variance of their spectrum. It is measured in parts of the reference. */
#include "plugin/bank/chirp_rate.h"

#include <math.h>

#include "host_dsp/math/energy.h"
#include "rules/constants.h"

enum { PARTS = 16 };

double chirp_rate_of(const cf32 *samples, size_t length) {
    const size_t each = (length - 1) / PARTS;
    double complex parts[PARTS], turn = 0, whole = 0, dechirped = 0;
    for (size_t i = 0; i < PARTS; i++) {
        parts[i] = correlation_of(samples + i * each + 1, samples + i * each, each);
        turn += i > 0 ? parts[i] * conj(parts[i - 1]) : 0;
    }
    for (size_t i = 0; i < PARTS; i++) {
        whole += parts[i];
        dechirped += parts[i] * cexp(-I * carg(turn) * (double)i);
    }
    const double energy =
        sqrt(energy_of(samples, PARTS * each) * energy_of(samples + 1, PARTS * each));
    return energy - cabs(dechirped) < MISFIT * (energy - cabs(whole))
               ? carg(turn) / (2 * M_PI * (double)each)
               : 0;
}
