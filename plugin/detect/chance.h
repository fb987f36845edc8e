/* How often noise alone makes a peak of some score. docs/thresholds.md gives the reasoning. */
#ifndef PLUGIN_DETECT_CHANCE_H
#define PLUGIN_DETECT_CHANCE_H

#include "plugin/bank/likeness.h"

/* In noise, score / (1 - score) is `mean` times an F-distributed ratio. Degrees of freedom count
 * complex numbers. */
typedef struct {
    double mean;
    double looks;   /* degrees of freedom of the correlations */
    double freedom; /* and of what they are measured against */
} noise_law;

noise_law white_noise_law(const bank_plan *plan);

/* False peaks for each sample, with at least that score. */
double false_peak_rate(const bank_plan *plan, const likeness *alike, noise_law law, double score);

/* The score that white noise reaches at that rate. */
double white_noise_threshold(const bank_plan *plan, const likeness *alike, double pfa);

#endif
