#include "plugin/bank/cell_correlation.h"

#include <string.h>

#include "host_dsp/math/energy.h"
#include "host_dsp/math/mixer.h"
#include "plugin/bank/cfar_level.h"

enum { LONGEST_STUDIED = 65536 }; /* ridges are not searched for in a longer reference */
enum { LONGEST_RIDGE = 256 };     /* in steps of the grid; the rest of one adds little */

typedef struct {
    const transform *fft;
    const cf32 *waveform;
    size_t length;
    cf32 *wanted; /* its spectrum */
    cf32 *mixed, *in, *out;
} study;

/* The distance in lags at which the mixed reference correlates best with the reference. */
static size_t most_correlated_distance(const study *own) {
    const uint32_t size = own->fft->size;
    memcpy(own->in, own->mixed, own->length * sizeof(cf32));
    transform_run(own->fft, own->in, own->length, own->out);
    for (uint32_t k = 0; k < size; k++)
        own->in[k] = own->out[k] * conjf(own->wanted[k]);
    transform_run(own->fft, own->in, size, own->out);
    size_t best = 0;
    for (uint32_t k = 0; k < size; k++)
        best = power_of(own->out[k]) > power_of(own->out[best]) ? k : best;
    return min_u64(best, size - best);
}

static float correlation_at(const study *own, double frequency) {
    mix(own->waveform, own->length, frequency, own->mixed);
    const size_t apart = own->length > LONGEST_STUDIED ? 0 : most_correlated_distance(own);
    const size_t common = own->length - apart;
    return (float)fmax(cabs(correlation_of(own->mixed + apart, own->waveform, common)),
                       cabs(correlation_of(own->mixed, own->waveform + apart, common)));
}

cell_correlation cell_correlation_of(const cf32 *waveform, const bank_plan *plan,
                                     const transform *fft, cf32 *scratch) {
    const size_t size = fft->size, length = plan->length;
    const study own = {
        fft, waveform, length, scratch, scratch + size, scratch + 2 * size, scratch + 3 * size};
    memcpy(own.in, waveform, length * sizeof(cf32));
    transform_run(fft, own.in, length, own.wanted);
    cell_correlation made = {(float)cabs(correlation_of(waveform + 1, waveform, length - 1))};
    for (uint32_t steps = 1; steps <= RIDGE_STEPS && steps < plan->grid.count; steps++)
        made.other_bin[steps - 1] = correlation_at(&own, steps * grid_step(&plan->grid));
    return made;
}

/* Along a chirp's ridge the correlation falls linearly, so the cells form a random walk, and cross
 * a threshold many times for each peak. Spitzer's formula gives the probability that a cell is the
 * top of its ridge. Past RIDGE_STEPS, the fall is extrapolated by its power law. */
static double ridge_top_probability(const cell_correlation *self, uint32_t bins, double steepness) {
    const double fall = fmax(1 - self->other_bin[RIDGE_STEPS - 1], 1e-9);
    const double power = fmax(log2(fall / fmax(1 - self->other_bin[RIDGE_STEPS / 2 - 1], 1e-9)), 1);
    double sum = 0;
    for (uint32_t steps = 1; steps < min_u64(bins, LONGEST_RIDGE); steps++) {
        const double correlation =
            steps <= RIDGE_STEPS ? self->other_bin[steps - 1]
                                 : fmax(1 - fall * pow((double)steps / RIDGE_STEPS, power), 0);
        sum += (1 - crossing_probability(steepness, correlation)) / steps;
    }
    return exp(-sum);
}

double independent_cells(const cell_correlation *self, const bank_plan *plan, double steepness) {
    const double bins = plan->grid.count;
    double apart = 1 + (bins - 1) * ridge_top_probability(self, plan->grid.count, steepness);
    for (uint32_t steps = 1; steps <= RIDGE_STEPS && steps < plan->grid.count; steps++)
        apart = fmin(apart, steps * independent_cells_along(bins / steps, steepness,
                                                            self->other_bin[steps - 1]));
    return apart * fmax(crossing_probability(steepness, self->next_lag), 1.0 / plan->length);
}

void cell_correlation_raise(cell_correlation *self, const cell_correlation *other) {
    self->next_lag = fmaxf(self->next_lag, other->next_lag);
    for (size_t i = 0; i < RIDGE_STEPS; i++)
        self->other_bin[i] = fmaxf(self->other_bin[i], other->other_bin[i]);
}
