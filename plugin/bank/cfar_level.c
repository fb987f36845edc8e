#include "plugin/bank/cfar_level.h"

#include <math.h>

/* By Legendre's continued fraction (DLMF 8.9.2), which converges quickly above the mean. */
double log_gamma_tail(double shape, double statistic) {
    double term = statistic + 1 - shape, upper = 1e300, lower = 1 / term, fraction = lower,
           change = 0;
    for (int step = 1; step < 4000 && fabs(change - 1) > 1e-11; step++) {
        term += 2;
        lower = 1 / (term + step * (shape - step) * lower);
        upper = term + step * (shape - step) / upper;
        change = upper * lower;
        fraction *= change;
    }
    int sign = 0;
    return shape * log(statistic) - statistic - lgamma_r(shape, &sign) + log(fraction);
}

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
