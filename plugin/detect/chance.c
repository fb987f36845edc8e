#include "plugin/detect/chance.h"

static double log_gamma(double x) {
    int sign = 0;
    return lgamma_r(x, &sign);
}

/* The regularised incomplete beta function, by its continued fraction (DLMF 8.17.22), which
 * converges quickly for x below the distribution's mean. `rest` is 1 - x. */
static double beta_below(double a, double b, double x, double rest) {
    double upper = 1, lower = 0, fraction = 1, change = 0;
    for (int step = 1; step < 4000 && fabs(change - 1) > 1e-11; step++) {
        const double m = floor(step / 2.0);
        const double term =
            (step % 2 ? -(a + m) * (a + b + m) : m * (b - m)) * x / ((a + step - 1) * (a + step));
        lower = 1 / (1 + term * lower);
        upper = 1 + term / upper;
        change = upper * lower;
        fraction *= change;
    }
    const double log_beta = log_gamma(a) + log_gamma(b) - log_gamma(a + b);
    return exp(a * log(x) + b * log(rest) - log_beta) / (a * fraction);
}

/* The chance that one cell's ratio is over `ratio` times its mean. */
static double cell_chance(noise_law law, double ratio) {
    const double odds = ratio * law.looks / law.freedom, x = 1 / (1 + odds), rest = odds * x;
    if (x < (law.freedom + 1) / (law.freedom + law.looks + 2))
        return beta_below(law.freedom, law.looks, x, rest);
    return 1 - beta_below(law.looks, law.freedom, rest, x);
}

/* The chance that a cell over the threshold has a neighbour under it. For neighbours almost the
 * same, this gives Rice's rate of crossings. */
static double chance_alone(double height, double alike) {
    return erf(sqrt(height * fmax(1 - alike, 0) / (1 + alike)));
}

noise_law white_noise_law(const bank_plan *plan) {
    const double others = plan->length - 1;
    return (noise_law){1 / others, plan->looks, others * plan->looks};
}

double false_peak_rate(const bank_plan *plan, const likeness *alike, noise_law law, double score) {
    const double ratio = score / fmax(1 - score, 1e-7) / law.mean, sum = ratio * law.looks;
    const double height = fmax(pow(fmax(sum - law.looks + 1, 0), 2) / fmax(sum, 1), 1);
    const double bins = plan->grid.count;
    double apart = bins;
    for (uint32_t steps = 1; steps <= RIDGE_STEPS && steps < plan->grid.count; steps++)
        apart =
            fmin(apart, steps + (bins - steps) * chance_alone(height, alike->other_bin[steps - 1]));
    const double lags =
        fmax(chance_alone(height, alike->next_lag), 1.0 / plan->length) / plan->looks;
    return lags * apart * cell_chance(law, ratio);
}

double white_noise_threshold(const bank_plan *plan, const likeness *alike, double pfa) {
    double low = 1e-12, high = 1;
    while (high > low * (1 + 1e-6)) {
        const double middle = sqrt(low * high);
        *(false_peak_rate(plan, alike, white_noise_law(plan), middle) > pfa ? &low : &high) =
            middle;
    }
    return low;
}
