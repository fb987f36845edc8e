#include "plugin/live/noise_floor.h"

#include <math.h>

#include "plugin/bank/cfar_level.h"

enum { MOST_LOBES = 64 }; /* the noise is averaged over this many sample_rate / L at most */

/* Echoes are fitted between the cells, so each axis counts as a much finer row of them. A peak of
 * width w has a correlation of cos(d / w) at a small distance d. */
static double peaks_along(double cells, double width, double steepness) {
    const double finer = 1024;
    return independent_cells_along(cells * finer + 1, steepness, cos(1 / (finer * width)));
}

static double peaks_of(const void *surface, double steepness) {
    const ambiguity *shape = surface;
    const cross_layout *layout = shape->layout;
    return peaks_along(layout->most - layout->least + 1, shape->lag_width, steepness) *
           peaks_along(layout->plan.rows + 1, shape->bin_width, steepness) / layout->step;
}

/* With noise estimated from F degrees of freedom, the test statistic is a beta variable. Real
 * samples make the noise at 0 Hz real too, which doubles the statistic needed. */
void floor_begin(noise_floor *self, const threshold_setting *wanted, bool is_real) {
    const ambiguity *shape = self->shape;
    const cross_layout *layout = shape->layout;
    const cross_plan *plan = &layout->plan;
    const double lobes = fmax(fmin(plan->length / shape->correlation_lags / 4, MOST_LOBES), 1);
    const double across = fmin(lobes, shape->batches);
    const double freedom = across * fmax(plan->lags / shape->correlation_lags, 1);
    self->wanted = wanted;
    self->reach = (uint32_t)fmin(lobes * layout_lobe(layout), plan->bins - 1) / 2;
    self->own_share = 1 / across;
    const double statistic =
        wanted->is_cfar ? cfar_level_for(peaks_of, shape, 1, wanted->pfa).statistic : 0;
    self->over = freedom * expm1((is_real ? 2 : 1) * statistic / freedom);
}

void floor_measure(noise_floor *self) {
    const cross_plan *plan = &self->shape->layout->plan;
    for (uint32_t bin = 0; bin < plan->bins; bin++)
        self->below[bin + 1] = self->below[bin] + self->map->result.bin_sums[bin];
    self->energy = 0;
    for (uint32_t i = 0; i < plan->batches; i++)
        self->energy += self->map->result.energies[i].residual;
}

/* The higher of two means: of the nearby bins at every lag, and of every bin at this lag. */
double floor_noise(const noise_floor *self, double lag, double bin) {
    const cross_layout *layout = self->shape->layout;
    const uint32_t bins = layout->plan.bins, count = 2 * self->reach + 1;
    const uint32_t first = (uint32_t)(lround(bin) - self->reach) & (bins - 1), end = first + count;
    const double nearby = self->below[min_u64(end, bins)] - self->below[first] +
                          self->below[end - min_u64(end, bins)];
    return fmax(nearby / count / layout->plan.lags,
                self->map->result.lags[lround(lag) - layout->first_lag].sum / (double)bins);
}

static double needed_for_score(const noise_floor *self, double bin) {
    return self->wanted->score * self->energy * pow(layout_loss(self->shape->layout, bin), 2);
}

double floor_needed(const noise_floor *self, double lag, double bin) {
    if (self->wanted->is_cfar)
        return self->over * floor_noise(self, lag, bin);
    return needed_for_score(self, bin) / fmax(1 - self->wanted->score, 1e-6);
}

double floor_needed_while_in(const noise_floor *self, double lag, double bin) {
    if (self->wanted->is_cfar)
        return floor_needed(self, lag, bin) / (1 + self->over * self->own_share);
    return needed_for_score(self, bin) / 2; /* stronger echoes may be uncancelled too */
}
