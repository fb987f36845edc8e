#include "peaks/decide/gamma_tail.h"

/* By Legendre's continued fraction (DLMF 8.9.2), which converges quickly above the mean. */
PORTABLE double log_gamma_tail(double shape, double statistic) {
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
