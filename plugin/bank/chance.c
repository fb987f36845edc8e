#include "plugin/bank/chance.h"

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

/* Of the false peaks for each sample. A dwell has each of its lags once in all of its looks. */
static double log_rate(const bank_plan *plan, const likeness *alike, double height) {
    const double steepness = fmax(pow(height - plan->looks + 1, 2) / height, 1);
    return log(likeness_cells(alike, plan, steepness) / plan->looks) +
           log_chance_over(plan->looks, height);
}

needed_height height_at(const bank_plan *plan, const likeness *alike, double pfa) {
    double low = plan->looks, high = 2 * low + 200;
    while (high > low * (1 + 1e-7)) {
        const double middle = (low + high) / 2;
        *(log_rate(plan, alike, middle) > log(pfa) ? &low : &high) = middle;
    }
    const double fall = log_chance_over(plan->looks, low) - log_chance_over(plan->looks, low + 1);
    return (needed_height){pfa, (float)low, (float)(1 / fall)};
}
