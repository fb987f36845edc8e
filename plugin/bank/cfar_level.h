/* The CFAR level: the test statistic at which noise makes peaks no more often than `pfa`.
 *
 * A cell's test statistic h is its power over the mean power of noise, summed over the k periods of
 * a dwell. In noise it is a gamma variable of shape k, so the level solves
 *
 *     pfa = peaks(h) * P(gamma(k) > h) / k
 *
 * where peaks(h) counts the independent cells for each sample. docs/statistics.md derives it. */
#ifndef PLUGIN_BANK_CFAR_LEVEL_H
#define PLUGIN_BANK_CFAR_LEVEL_H

#include <stdint.h>

typedef struct {
    double pfa;
    float statistic;
    float slope; /* what h must grow by to make its probability fall by a factor e */
} cfar_level;

/* Gives peaks(h) for some surface. `steepness` is h for one period, and (h - k + 1)^2 / h for k. */
typedef double peak_counter(const void *surface, double steepness);

cfar_level cfar_level_for(peak_counter *peaks, const void *surface, uint32_t periods, double pfa);

/* The probability that a cell over the level has its neighbour under it, if the two have that
 * correlation. As the correlation nears 1, this is Rice's rate of level crossings. */
double crossing_probability(double steepness, double correlation);

/* The independent cells in a row of them, each of which has that correlation with the next. */
static inline double independent_cells_along(double cells, double steepness, double correlation) {
    return 1 + (cells - 1) * crossing_probability(steepness, correlation);
}

#endif
