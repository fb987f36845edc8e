#include "tests/check/plain_blanking.h"

#include <stdlib.h>

#include "rules/constants.h"
#include "tests/check/check.h"
#include "tests/check/plain.h"

/* The best of all the spans that hold a cell or touch it. */
static double sustained_at(const double *means, int64_t cells, int64_t cell, int64_t span) {
    double best = 0;
    for (int64_t start = cell - span; start <= cell + 1; start++) {
        double least = INFINITY;
        for (int64_t i = start; i < start + span; i++)
            least = fmin(least, i >= 0 && i < cells ? means[i] : 0);
        best = fmax(best, least);
    }
    return best;
}

/* The highest level that so many of the cells near it reach. */
static double keyed_at(const double *means, int64_t cells, int64_t cell, size_t count) {
    double near[2 * BLANKER_SPAN + 1];
    for (int64_t i = cell - BLANKER_SPAN; i <= cell + BLANKER_SPAN; i++)
        near[i - cell + BLANKER_SPAN] = i >= 0 && i < cells ? means[i] : 0;
    qsort(near, sizeof near / sizeof *near, sizeof *near, by_value);
    return near[sizeof near / sizeof *near - count];
}

void plain_blank(blanker_plan plan, double background, int64_t first, size_t count,
                 double complex *x) {
    if (plan.cell == 0 || background == 0)
        return;
    const size_t skew = (uint64_t)first % plan.cell, cells = (skew + count) / plan.cell + 1;
    double *means = check_take(cells, sizeof *means);
    for (size_t i = 0; i < cells; i++)
        means[i] = 0;
    for (size_t n = 0; n < count; n++)
        means[(skew + n) / plan.cell] += plain_energy(x + n, 1) / plan.cell;
    const double ratio = plan.ratio;
    for (size_t n = 0; n < count; n++) {
        const double power = plain_energy(x + n, 1);
        if (power <= ratio * background)
            continue;
        const int64_t cell = (int64_t)((skew + n) / plan.cell);
        const double sustained =
            fmax(sustained_at(means, (int64_t)cells, cell, plan.span),
                 plan.keyed > 0 ? keyed_at(means, (int64_t)cells, cell, plan.keyed) : 0);
        const double level =
            fmax(fmax(background, sustained), ratio * (sustained - ratio * background));
        x[n] *= fmin(fmax(2 - power / (ratio * level), 0), 1);
    }
}
