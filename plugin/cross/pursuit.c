#include "plugin/cross/pursuit.h"

#include <math.h>

enum { MOST_ROUNDS = 11, MOST_CLUTTER_ROUNDS = 5, MOST_MISSES = 4 };

#define ROUNDING 1e-11 /* of the channel's energy: float32 leaves less of it in a cell */
#define FAINTEST 1e-7  /* of the strongest echo's power, which its fit may miss */
#define BETWEEN 0.35   /* of a peak's power, that the nearest cell keeps in a full band */
#define SAME_ECHO 0.5  /* of a peak's power, within which another cannot be told from it */
#define MOST_NOISE 4   /* over the signal, that a reference is taken to have */
#define SWAY_LEFT 1e-5 /* of swaying clutter, that its few frequencies may leave one lobe away */
#define CLEARLY 4      /* times the power that something else accounts for */

int pursuit_make(pursuit *self, const cross_layout *layout, const backend_host *host) {
    self->echoes.shape = &self->shape;
    self->floor = (noise_floor){&self->shape, &self->map,
                                .below = calloc(layout->plan.bins + 1ULL, sizeof(double))};
    self->summits = calloc(layout->plan.lags, sizeof *self->summits);
    if (!self->floor.below || !self->summits)
        return fail_memory("a live reference");
    TRY(scanner_make(&self->map, layout, host));
    TRY(ambiguity_make(&self->shape, layout));
    return clutter_make(&self->clutter, layout);
}

void pursuit_free(pursuit *self) {
    scanner_free(&self->map);
    ambiguity_free(&self->shape);
    clutter_free(&self->clutter);
    free(self->floor.below);
    free(self->summits);
}

map_cell pursuit_cell(const pursuit *self, int32_t lag) {
    const cross_layout *layout = self->map.layout;
    const lag_summary own = self->map.result.lags[lag - layout->first_lag];
    return (map_cell){own.highest, lag, layout->plan.first_bin + (int32_t)own.row};
}

static int scan(pursuit *self) {
    if (self->round++ > 0)
        clutter_add_filters(&self->clutter, &self->map);
    echoes_add_filters(&self->echoes, &self->map);
    TRY(scanner_start(&self->map));
    clutter_solve(&self->clutter);
    TRY(scanner_await(&self->map));
    floor_measure(&self->floor);
    double of_clutter = 0, of_echoes = 0;
    TRY(clutter_follow(&self->clutter, &self->map, self->round == 1, &of_clutter));
    TRY(echoes_refit(&self->echoes, &self->map, &of_echoes));
    self->unsettled = fmax(of_clutter, of_echoes);
    return PEAKTAG_OK;
}

/* Whether the next scan would have less in it, by enough to show. */
static bool is_unsettled(const pursuit *self) {
    const double usual = self->floor.below[self->map.layout->plan.bins] /
                         self->map.layout->plan.bins / self->map.layout->plan.lags;
    return self->unsettled > fmax(CLEARLY * usual, self->faintest);
}

int pursuit_begin(pursuit *self) {
    self->round = self->echoes.count = 0;
    self->failed = 0;
    clutter_clear(&self->clutter);
    TRY(scan(self));
    self->energy = self->floor.energy;
    self->faintest = ROUNDING * self->energy;
    if (self->unsettled > 0)
        TRY(scan(self));
    self->swaying = self->unsettled;
    while (self->round < MOST_CLUTTER_ROUNDS && is_unsettled(self))
        TRY(scan(self));
    return PEAKTAG_OK;
}

/* The power that a stronger echo may leave at a place, once it is taken out. Its filter cannot
 * delay the band's very edge. And the reference's noise is part of its shape but not of the echo,
 * which leaves the flanks of both. That noise is no more than what is left of the other channel. */
static double misfit_at(const pursuit *self, const echo *stronger, double lag, double bin) {
    const echo_list *all = &self->echoes;
    const echo_peak own = stronger->now;
    const double left = self->floor.energy, apart = fabs(lag - own.lag);
    const double at_edge = self->shape.at_edge * fabs(sin(M_PI * own.lag)) * 2 / ECHO_LOBES;
    const double noise = fmin(left / fmax(self->energy - left, 1e-300), MOST_NOISE);
    const double flanks = noise * echo_share_at(all, stronger, lag, own.bin) +
                          fmin(noise, 1) / (M_PI * fmax(apart, 1));
    const double share = (at_edge + fmin(2 * flanks, 1) * fmin(apart, 1)) *
                         echo_share_at(all, stronger, own.lag, bin);
    return echo_power(stronger) * fmax(share * share, FAINTEST);
}

/* Whether the clutter and the first so many echoes leave room for a peak. */
static bool is_apart(const pursuit *self, uint32_t count, double power, double lag, double bin) {
    for (const echo *each = self->echoes.items; each < self->echoes.items + count; each++)
        if (power < misfit_at(self, each, lag, bin) ||
            pow(echo_share_at(&self->echoes, each, lag, bin), 2) > SAME_ECHO)
            return false;
    const cross_layout *layout = self->map.layout;
    if (!layout_is_among_clutter(layout, lag, self->shape.lags_alike))
        return power > self->faintest;
    const double lobe = layout_lobe(layout);
    return fabs(bin) > layout->clutter_sides * layout->clutter_bins + lobe / 2 &&
           power > fmax(self->faintest, SWAY_LEFT * self->swaying * pow(lobe / bin, 2));
}

/* Returns whether it dropped any. */
static bool drop_failures(pursuit *self) {
    echo_list *all = &self->echoes;
    const uint32_t before = all->count;
    echoes_sort(all);
    for (uint32_t i = 0; i < all->count;) {
        echo *one = &all->items[i];
        const double power = echo_power(one), lag = one->now.lag, bin = one->now.bin;
        one->noise = floor_noise(&self->floor, lag, bin);
        one->needed = floor_needed(&self->floor, lag, bin);
        if (power >= one->needed && is_apart(self, i, power, lag, bin)) {
            i++;
            continue;
        }
        self->failed = power < one->needed ? fmax(self->failed, power) : self->failed;
        echoes_remove(all, one);
    }
    return all->count < before;
}

static int by_power(const void *a, const void *b) {
    const map_cell *one = a, *other = b;
    return one->power != other->power ? (one->power < other->power ? 1 : -1)
                                      : one->lag - other->lag;
}

/* Those that might pass between the cells, highest first. */
static size_t list_summits(pursuit *self) {
    const cross_layout *layout = self->map.layout;
    size_t count = 0;
    for (int32_t lag = layout->least; lag <= layout->most; lag++) {
        const map_cell cell = pursuit_cell(self, lag);
        if ((lag == layout->least || cell.power > pursuit_cell(self, lag - 1).power) &&
            (lag == layout->most || cell.power >= pursuit_cell(self, lag + 1).power) &&
            cell.power > BETWEEN * floor_needed_while_in(&self->floor, lag, cell.bin))
            self->summits[count++] = cell;
    }
    qsort(self->summits, count, sizeof *self->summits, by_power);
    return count;
}

/* Echoes that were found in this round are still in the scan, with their side lobes. */
static bool is_accounted_for(const pursuit *self, map_cell cell) {
    const echo_list *all = &self->echoes;
    double lobes = 0;
    for (const echo *each = all->items; each < all->items + all->count; each++)
        if (each->out.value == 0)
            lobes += cabs(each->now.value) * echo_share_at(all, each, cell.lag, cell.bin);
    return cell.power < CLEARLY * fmax(lobes * lobes, self->unsettled) ||
           !is_apart(self, all->count, cell.power, cell.lag, cell.bin);
}

/* A peak raises the noise about it, so it gets the benefit of that doubt until one as high fails.
 */
static bool is_promising(const pursuit *self, const echo *one) {
    const double power = echo_power(one), lag = one->now.lag, bin = one->now.bin;
    return power >= (power > 1.5 * self->failed ? floor_needed_while_in(&self->floor, lag, bin)
                                                : floor_needed(&self->floor, lag, bin)) &&
           is_apart(self, self->echoes.count, power, lag, bin);
}

/* Returns how many it added. In a list that is full, each takes the place of a weaker one. */
static int add_echoes(pursuit *self) {
    echo_list *all = &self->echoes;
    const uint32_t most = self->map.layout->most_echoes;
    const size_t count = list_summits(self);
    int added = 0, misses = 0;
    for (const map_cell *cell = self->summits; cell < self->summits + count && misses < MOST_MISSES;
         cell++) {
        if (all->count == most && most > 0 && cell->power < echo_power(&all->items[most - 1]))
            break;
        if (is_accounted_for(self, *cell))
            continue;
        TRY(echoes_try(all, &self->map, cell->lag, cell->bin));
        if (!is_promising(self, &all->items[all->count])) {
            misses++;
            continue;
        }
        added++;
        all->count++;
        echoes_sort(all);
        all->count -= all->count > most;
    }
    return added;
}

int pursuit_finish(pursuit *self) {
    for (bool dropped = false;; dropped = drop_failures(self)) {
        const int added = self->round < MOST_ROUNDS ? add_echoes(self) : 0;
        TRY(added);
        const bool may_improve = self->echoes.count > 0 && (dropped || is_unsettled(self));
        if (added == 0 && (!may_improve || self->round >= MOST_ROUNDS))
            return PEAKTAG_OK;
        TRY(scan(self));
    }
}
