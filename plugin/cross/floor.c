#include "plugin/cross/floor.h"

#include <math.h>

enum { MOST_LOBES = 64 }; /* of sample_rate / L, or a quarter of the band, for the noise */

/* The peaks over a height are those of each axis multiplied, and Rice gives the rate along one. */
static double height_for(const ambiguity *shape, double chance) {
    const cross_layout *layout = shape->layout;
    const double lags = layout->most - layout->least + 1, bins = layout->plan.rows + 1;
    double height = 20;
    for (int i = 0; i < 6; i++) {
        const double rate = sqrt(height / M_PI);
        const double peaks =
            (1 + lags * rate / shape->lag_width) * (1 + bins * rate / shape->bin_width);
        height = fmax(log(peaks / chance), 1);
    }
    return height;
}

/* Noise that is measured with F degrees of freedom makes the height that of a beta variable. Real
 * samples put the noise at 0 Hz along one line, which doubles the height. */
void floor_begin(noise_floor *self, const threshold *wanted, bool is_real) {
    const ambiguity *shape = self->shape;
    const cross_layout *layout = shape->layout;
    const cross_plan *plan = &layout->plan;
    const double lobes = fmax(fmin(plan->length / shape->lags_alike / 4, MOST_LOBES), 1);
    const double across = fmin(lobes, shape->batches);
    const double freedom = across * fmax(plan->lags / shape->lags_alike, 1);
    self->wanted = wanted;
    self->reach = (uint32_t)fmin(lobes * layout_lobe(layout), plan->bins - 1) / 2;
    self->own_share = 1 / across;
    const double height = wanted->pfa > 0 ? height_for(shape, wanted->pfa * layout->step) : 0;
    self->over = freedom * expm1((is_real ? 2 : 1) * height / freedom);
}

void floor_measure(noise_floor *self) {
    self->below[0] = 0;
    for (uint32_t bin = 0; bin < self->shape->layout->plan.bins; bin++)
        self->below[bin + 1] = self->below[bin] + self->map->result.bin_sums[bin];
    self->energy = scanner_energy(self->map);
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
    if (self->wanted->pfa > 0)
        return self->over * floor_noise(self, lag, bin);
    return needed_for_score(self, bin) / fmax(1 - self->wanted->score, 1e-6);
}

double floor_needed_while_in(const noise_floor *self, double lag, double bin) {
    if (self->wanted->pfa > 0)
        return floor_needed(self, lag, bin) / (1 + self->over * self->own_share);
    return needed_for_score(self, bin) / 2; /* stronger echoes may be in too */
}
