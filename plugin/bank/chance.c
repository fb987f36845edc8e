#include "plugin/bank/chance.h"

#include <math.h>

/* By Legendre's continued fraction (DLMF 8.9.2), which converges quickly above the mean. */
double log_chance_over(double shape, double height) {
    double term = height + 1 - shape, upper = 1e300, lower = 1 / term, fraction = lower, change = 0;
    for (int step = 1; step < 4000 && fabs(change - 1) > 1e-11; step++) {
        term += 2;
        lower = 1 / (term + step * (shape - step) * lower);
        upper = term + step * (shape - step) / upper;
        change = upper * lower;
        fraction *= change;
    }
    int sign = 0;
    return shape * log(height) - height - lgamma_r(shape, &sign) + log(fraction);
}

double chance_alone(double steepness, double correlation) {
    return erf(sqrt(steepness * fmax(1 - correlation, 0) / (1 + correlation)));
}

needed_height chance_height(peak_counter *peaks, const void *surface, uint32_t looks, double pfa) {
    double low = looks, high = 2 * low + 200;
    while (high > low * (1 + 1e-7)) {
        const double middle = (low + high) / 2;
        const double steepness = fmax(pow(middle - looks + 1, 2) / middle, 1);
        const double log_rate =
            log(peaks(surface, steepness) / looks) + log_chance_over(looks, middle);
        *(log_rate > log(pfa) ? &low : &high) = middle;
    }
    const double fall = log_chance_over(looks, low) - log_chance_over(looks, low + 1);
    return (needed_height){pfa, (float)low, (float)(1 / fall)};
}
