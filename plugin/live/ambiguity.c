#include "plugin/live/ambiguity.h"

#include <math.h>

#include "readers/resample.h"
#include "rules/constants.h"

int ambiguity_make(ambiguity *self, const cross_layout *layout) {
    *self = (ambiguity){layout, vector_allocate(layout->plan.lags, sizeof(cf32)),
                        vector_allocate(layout->plan.bins, sizeof(cf32))};
    return self->by_lag && self->by_bin ? PEAKTAG_OK : fail_memory("a live reference");
}

void ambiguity_free(ambiguity *self) {
    free(self->by_lag);
    free(self->by_bin);
}

/* For a tone of w radians a cell, the next cell is cos(w), and the peak is about 1 / w wide. */
static double width_from(cf32 neighbour, double widest) {
    return fmin(1 / acos(fmin((double)cabsf(neighbour), 1)), widest);
}

static void measure_widths(ambiguity *self) {
    const cross_plan *plan = &self->layout->plan;
    self->lag_width = width_from(self->by_lag[1], plan->length);
    self->bin_width = width_from(self->by_bin[1], plan->bins);
    double correlated = 1, edge = 1;
    for (uint32_t lag = 1; lag < plan->lags / 2; lag++)
        correlated += 2 * power_of(self->by_lag[lag]);
    self->correlation_lags = fmax(correlated, sqrt(M_PI) * self->lag_width);
    const uint32_t reach = LAG_LOBES;
    for (uint32_t lag = 1; lag < reach; lag++)
        edge += (lag % 2 ? -1 : 1) * crealf(self->by_lag[lag]) * (1 + cos(M_PI * lag / reach));
    self->at_edge = fabs(edge);
}

int ambiguity_ask_lags(ambiguity *self, scanner *map) {
    const cross_plan *plan = &self->layout->plan;
    self->energy = self->raw_energy = 0;
    for (uint32_t i = 0; i < plan->batches; i++) {
        self->energy += map->result.energies[i].block.energy;
        self->raw_energy += map->result.energies[i].raw;
    }
    return scanner_peek(map, &(map_area){0, plan->lags, 0, 1}, 1);
}

int ambiguity_ask_bins(ambiguity *self, scanner *map) {
    const cross_plan *plan = &self->layout->plan;
    self->peak = crealf(*scanner_cells(map));
    if (!isnormal(self->peak) || !(self->energy > ROUNDING * self->raw_energy))
        return PEAKTAG_OK;
    for (uint32_t lag = 0; lag < plan->lags; lag++)
        self->by_lag[lag] = scanner_cells(map)[lag] / self->peak;
    return scanner_peek(map, &(map_area){0, 1, 0, plan->bins}, 1);
}

void ambiguity_finish(ambiguity *self, const scanner *map) {
    const double complex step = layout_to_middle(self->layout, 1);
    double complex turn = 1 / self->peak;
    for (uint32_t bin = 0; bin < self->layout->plan.bins; bin++, turn *= step)
        self->by_bin[bin] = (cf32)(scanner_cells(map)[bin] * turn);
    measure_widths(self);
}

/* Sinc interpolation in a conjugate-symmetric table, which is 0 past its end. */
static double complex read_between(const cf32 *table, int64_t count, double place, double band,
                                   int lobes) {
    double weights[2 * LAG_LOBES];
    const int64_t first = (int64_t)floor(place) + 1 - lobes;
    sinc_weights(place - floor(place), band, lobes, weights);
    double complex sum = 0;
    for (int64_t i = 0, at = first; i < 2L * lobes; i++, at++)
        if (llabs(at) < count)
            sum += weights[i] * (at < 0 ? conjf(table[-at]) : table[at]);
    return sum;
}

double complex ambiguity_at(const ambiguity *self, double lags, double bins, double band) {
    const cross_plan *plan = &self->layout->plan;
    return read_between(self->by_lag, plan->lags, lags, band, LAG_LOBES) *
           read_between(self->by_bin, plan->bins, bins, 1, BIN_LOBES);
}
