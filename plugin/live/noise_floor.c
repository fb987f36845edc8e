#include "plugin/live/noise_floor.h"

#include <math.h>

#include "plugin/bank/cfar_level.h"
#include "rules/constants.h"

enum { MEDIAN_LAGS = 512 }; /* the most that a median is taken of */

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

/* Real samples make the noise at 0 Hz real too, which doubles the statistic needed. */
void floor_begin(noise_floor *self, const threshold_setting *wanted, bool is_real) {
    const ambiguity *shape = self->shape;
    self->wanted = wanted;
    self->lobes =
        fmax(fmin(shape->layout->plan.length / shape->correlation_lags / 4, FEWEST_BATCHES), 1);
    self->statistic =
        wanted->is_cfar ? cfar_level_for(peaks_of, shape, 1, wanted->pfa).statistic : 0;
    self->statistic *= is_real ? 2 : 1;
}

/* The noise in a cell comes from the batches in which both channels are strong. By Cauchy and
 * Schwarz, the sum of |r|^2 |y|^2 at any lag is at most the root of sum |r|^4 times sum |y|^4. */
static void measure_batches(noise_floor *self) {
    double shared = 0, shared_squares = 0, of_block = 0, of_residual = 0;
    self->energy = 0;
    for (uint32_t i = 0; i < self->shape->layout->plan.batches; i++) {
        const batch_energy own = self->map->result.energies[i];
        self->energy += own.residual.energy;
        shared += own.block.energy * own.residual.energy;
        shared_squares += pow(own.block.energy * own.residual.energy, 2);
        of_block += own.block.squares;
        of_residual += own.residual.squares;
    }
    const double batches = fmax(shared * shared / shared_squares, 1);
    self->duty = batches / self->shape->layout->plan.batches;
    self->across = fmin(batches, self->lobes);
    self->samples = 2 * pow(self->shape->energy, 2) / of_block / self->shape->correlation_lags;
    self->envelopes = sqrt(of_block * of_residual) / self->shape->energy;
}

static int by_size(const void *a, const void *b) {
    return (*(const float *)a > *(const float *)b) - (*(const float *)a < *(const float *)b);
}

/* The median of k degrees of freedom is 1 - 1 / 3k of their mean, and is worth 2 / pi as many. With
 * noise estimated from F of them, the test statistic is a beta variable. A short burst has no more
 * than its samples, but is granted a few, or one clean pulse could never pass. */
void floor_measure(noise_floor *self) {
    const cross_plan *plan = &self->shape->layout->plan;
    for (uint32_t bin = 0; bin < plan->bins; bin++)
        self->below[bin + 1] = self->below[bin] + self->map->result.bin_sums[bin];
    self->mean = self->below[plan->bins] / plan->bins / plan->lags;
    measure_batches(self);

    float sums[MEDIAN_LAGS];
    const size_t count = min_u64(plan->lags, MEDIAN_LAGS);
    for (size_t i = 0; i < count; i++)
        sums[i] = self->map->result.lags[i * plan->lags / count].sum;
    qsort(sums, count, sizeof *sums, by_size);
    self->usual = sums[count / 2] / (plan->bins * (1 - 1 / (3 * self->across)));
    const double lags = fmin(plan->lags / self->shape->correlation_lags, MEDIAN_LAGS);
    const double freedom = fmin(self->across * fmax(M_2_PI * lags, 1), self->samples + CLEARLY);
    self->over = freedom * expm1(self->statistic / freedom);
}

/* The usual noise, raised as far as the nearby bins are above the rest. */
static double noise_in_bin(const noise_floor *self, double bin) {
    const cross_layout *layout = self->shape->layout;
    const uint32_t bins = layout->plan.bins;
    const uint32_t reach = (uint32_t)fmin(self->lobes * layout_lobe(layout), bins - 1) / 2;
    const uint32_t first = (uint32_t)(lround(bin) - reach) & (bins - 1),
                   end = first + 2 * reach + 1;
    const double nearby = self->below[min_u64(end, bins)] - self->below[first] +
                          self->below[end - min_u64(end, bins)];
    return self->usual * fmax(nearby / (end - first) / layout->plan.lags / self->mean, 1);
}

/* The mean over all bins at a lag. Where a few batches have all the noise, cancelling a peak of it
 * takes most of that away, and the lags beside it show what there was. */
static double noise_at_lag(const noise_floor *self, double lag) {
    const cross_layout *layout = self->shape->layout;
    const lag_summary *own = &self->map->result.lags[lround(lag) - layout->first_lag];
    float beside = 0;
    for (int apart = -LAG_LOBES; apart <= LAG_LOBES; apart++)
        beside = fmaxf(beside, own[apart].sum);
    return fmax(own->sum, beside / sqrt(self->across)) / layout->plan.bins;
}

/* One lag may be noisier than the rest, where clicks or bursts of the two channels meet. But a
 * short echo fills all the bins of its own lag too, and a noisy reference cannot cancel that. So
 * for a peak that is alone, the lag counts only as far as the channels' envelopes could give it by
 * chance. Coloured noise gives more than white, by the lags over which the map stays raised. */
double floor_noise(const noise_floor *self, peak_place at) {
    const cross_layout *layout = self->shape->layout;
    const double at_lag = noise_at_lag(self, at.lag);
    const double raised_lags = (self->mean - self->usual) * layout->plan.lags / at_lag;
    const double by_chance = self->envelopes * fmax(raised_lags, self->shape->correlation_lags);
    return fmax(noise_in_bin(self, at.bin), at.is_alone ? fmin(at_lag, by_chance) : at_lag);
}

static double needed_for_score(const noise_floor *self, double bin) {
    return self->wanted->score * self->energy * pow(layout_loss(self->shape->layout, bin), 2);
}

double floor_needed(const noise_floor *self, peak_place at) {
    if (self->wanted->is_cfar)
        return self->over * floor_noise(self, at);
    return needed_for_score(self, at.bin) / fmax(1 - self->wanted->score, 1e-6);
}

/* A peak adds up to 1 / `across` of its power to the noise. */
double floor_needed_while_in(const noise_floor *self, peak_place at) {
    if (self->wanted->is_cfar)
        return (at.is_alone ? noise_in_bin(self, at.bin) : floor_noise(self, at)) /
               (1 / self->over + 1 / self->across);
    return needed_for_score(self, at.bin) / 2; /* stronger echoes may be uncancelled too */
}
