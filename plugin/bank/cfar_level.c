#include "plugin/bank/cfar_level.h"

#include <math.h>

#include "peaks/decide/gamma_tail.h"

double crossing_probability(double steepness, double correlation) {
    return erf(sqrt(steepness * fmax(1 - correlation, 0) / (1 + correlation)));
}

cfar_level cfar_level_for(peak_counter *peaks, const void *surface, uint32_t periods, double pfa) {
    double low = periods, high = 2 * low + 200;
    while (high > low * (1 + 1e-7)) {
        const double middle = (low + high) / 2;
        const double steepness = fmax(pow(middle - periods + 1, 2) / middle, 1);
        const double log_rate =
            log(peaks(surface, steepness) / periods) + log_gamma_tail(periods, middle);
        *(log_rate > log(pfa) ? &low : &high) = middle;
    }
    const double fall = log_gamma_tail(periods, low) - log_gamma_tail(periods, low + 1);
    return (cfar_level){pfa, (float)low, (float)(1 / fall)};
}
