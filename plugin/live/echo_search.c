#include "plugin/live/echo_search.h"

#include <math.h>

#include "rules/constants.h"

enum { MOST_ROUNDS = 11, MOST_CLUTTER_ROUNDS = 5, MOST_MISSES = 4 };

int echo_search_make(echo_search *self, const cross_layout *layout, const backend_host *host) {
    self->echoes.shape = &self->shape;
    self->floor = (noise_floor){&self->shape, &self->map,
                                .below = calloc(layout->plan.bins + 1ULL, sizeof(double))};
    self->peaks = calloc(layout->plan.lags, sizeof *self->peaks);
    if (!self->floor.below || !self->peaks)
        return fail_memory("a live reference");
    TRY(scanner_make(&self->map, layout, host));
    TRY(ambiguity_make(&self->shape, layout));
    return clutter_make(&self->clutter, layout);
}

void echo_search_free(echo_search *self) {
    scanner_free(&self->map);
    ambiguity_free(&self->shape);
    clutter_free(&self->clutter);
    free(self->floor.below);
    free(self->peaks);
}

map_cell echo_search_cell(const echo_search *self, int32_t lag) {
    const cross_layout *layout = self->map.layout;
    const lag_summary own = self->map.result.lags[lag - layout->first_lag];
    return (map_cell){own.highest, lag, layout->plan.first_bin + (int32_t)own.row};
}

/* A scan takes three requests. Each call reads the answer to one, and makes the next. */
static int scan(echo_search *self) {
    switch (self->scan_stage++) {
    case 0:
        if (self->round++ > 0)
            clutter_add_filters(&self->clutter, &self->map);
        echoes_add_filters(&self->echoes, &self->map);
        TRY(scanner_start(&self->map));
        clutter_solve(&self->clutter);
        return BACKEND_BUSY;
    case 1: floor_measure(&self->floor); return clutter_ask_step(&self->clutter, &self->map);
    case 2:
        self->unsettled = clutter_step(&self->clutter, &self->map, self->round == 1);
        return echoes_ask_all(&self->echoes, &self->map);
    default:
        self->unsettled = fmax(self->unsettled, echoes_refit(&self->echoes, &self->map));
        self->scan_stage = 0;
        return PEAKTAG_OK;
    }
}

/* Whether another scan would cancel measurably more. */
static bool is_unsettled(const echo_search *self) {
    return self->unsettled > fmax(CLEARLY * self->floor.mean, self->faintest);
}

int echo_search_cancel_clutter(echo_search *self) {
    for (;;) {
        const int code = scan(self);
        if (code != PEAKTAG_OK)
            return code;
        if (self->round == 1) {
            self->energy = self->floor.energy;
            self->faintest = ROUNDING * self->energy;
        }
        if (self->round <= 2)
            self->absorbed = self->floor.mean;
        if (self->round == 1 ? self->unsettled == 0
                             : self->round == MOST_CLUTTER_ROUNDS || !is_unsettled(self))
            return PEAKTAG_OK;
    }
}

/* The power that a stronger echo may leave in a cell after cancellation. Its filter cannot delay
 * the very edge of the band. Also, the reference's noise is in the ambiguity function but not in
 * the echo, which leaves the flanks of both. The channel's residual bounds that noise. In
 * frequency, the flanks are as wide as a burst is short. */
static double misfit_at(const echo_search *self, const echo *stronger, double lag, double bin) {
    const echo_list *all = &self->echoes;
    const echo_peak own = stronger->now;
    const double apart = fabs(lag - own.lag);
    const double uncancelled = stronger->out.value == 0 ? echo_power(stronger) : 0;
    const double left = fmax(self->floor.energy - uncancelled, 0);
    const double lobes = fabs(bin - own.bin) / layout_lobe(self->map.layout) * self->floor.duty;
    const double at_edge = self->shape.at_edge * fabs(sin(M_PI * own.lag)) * 2 / ECHO_LOBES;
    const double noise = fmin(left / fmax(self->energy - left, 1e-300), CLEARLY);
    const double flanks = noise * echo_share_at(all, stronger, lag, own.bin) +
                          fmin(noise, 1) / (M_PI * fmax(apart, 1));
    const double share =
        at_edge * echo_share_at(all, stronger, own.lag, bin) + fmin(2 * flanks, 1) / fmax(lobes, 1);
    return echo_power(stronger) * share * share;
}

/* In widths of a peak, or 0 as far as the clutter's taps can predict the lags beside them. */
static double past_clutter(const echo_search *self, double lag) {
    const double widths = layout_past_clutter(self->map.layout, lag) / self->shape.correlation_lags;
    return widths > CLEARLY + 1 ? widths : 0;
}

/* Whether a peak is distinct from the clutter and from the first `count` echoes. The clutter's
 * weights also fit some of the noise and of the echoes that were there at first. Weights that are
 * nearly alike give that back slowly, and it falls off with the distance from them. */
static bool is_apart(const echo_search *self, uint32_t count, double power, double lag,
                     double bin) {
    for (const echo *each = self->echoes.items; each < self->echoes.items + count; each++)
        if (power < misfit_at(self, each, lag, bin) ||
            pow(echo_share_at(&self->echoes, each, lag, bin), 2) > SAME_SIGNAL)
            return false;
    const cross_layout *layout = self->map.layout;
    const double lobe = layout_lobe(layout), past = past_clutter(self, lag);
    if (past == 0 && fabs(bin) <= layout->clutter_sides * layout->clutter_bins + lobe / 2)
        return false;
    const double apart = fmax(past, 1) * fmax(fabs(bin) / lobe, 1);
    return power > fmax(self->faintest, CLEARLY * self->absorbed / (apart * apart));
}

/* The power at an echo's lag is its own, unless it may come from the clutter, from the side lobes
 * of one of the first `count` echoes, or from a stronger signal off the grid. */
static peak_place place_of(const echo_search *self, uint32_t count, const echo *one) {
    const cross_layout *layout = self->map.layout;
    const double power = echo_power(one), lag = one->now.lag, width = self->shape.correlation_lags;
    bool is_alone = past_clutter(self, lag) > 0 &&
                    CLEARLY * power > self->map.result.lags[lround(lag) - layout->first_lag].top;
    for (const echo *each = self->echoes.items; each < self->echoes.items + count; each++)
        is_alone &= power * fmax(pow((lag - each->now.lag) / width, 2), 1) > echo_power(each);
    return (peak_place){lag, one->now.bin, is_alone};
}

/* Drops the echoes that no longer pass, and returns whether there were any. */
static bool drop_failures(echo_search *self) {
    echo_list *all = &self->echoes;
    const uint32_t before = all->count;
    echoes_sort(all);
    for (uint32_t i = 0; i < all->count;) {
        echo *one = &all->items[i];
        const double power = echo_power(one);
        const peak_place at = place_of(self, i, one);
        one->noise = floor_noise(&self->floor, at);
        one->needed = floor_needed(&self->floor, at);
        if (power >= one->needed && is_apart(self, i, power, at.lag, at.bin)) {
            i++;
            continue;
        }
        self->has_failed |= power < one->needed;
        echoes_remove(all, one);
    }
    return all->count < before;
}

static int by_power(const void *a, const void *b) {
    const map_cell *one = a, *other = b;
    return one->power != other->power ? (one->power < other->power ? 1 : -1)
                                      : one->lag - other->lag;
}

/* Lists the local maxima that might pass once interpolated, highest first. */
static size_t list_peaks(echo_search *self) {
    const cross_layout *layout = self->map.layout;
    size_t count = 0;
    for (int32_t lag = layout->least; lag <= layout->most; lag++) {
        const map_cell cell = echo_search_cell(self, lag);
        if ((lag == layout->least || cell.power > echo_search_cell(self, lag - 1).power) &&
            (lag == layout->most || cell.power >= echo_search_cell(self, lag + 1).power) &&
            CLEARLY * cell.power >
                floor_needed_while_in(&self->floor, (peak_place){lag, cell.bin, true}))
            self->peaks[count++] = cell;
    }
    qsort(self->peaks, count, sizeof *self->peaks, by_power);
    return count;
}

/* Echoes that were found in this round are still in the scan, with their side lobes. */
static bool is_accounted_for(const echo_search *self, map_cell cell) {
    const echo_list *all = &self->echoes;
    double lobes = 0;
    for (const echo *each = all->items; each < all->items + all->count; each++)
        if (each->out.value == 0)
            lobes += cabs(each->now.value) * echo_share_at(all, each, cell.lag, cell.bin);
    return cell.power < CLEARLY * fmax(lobes * lobes, self->unsettled) ||
           !is_apart(self, all->count, cell.power, cell.lag, cell.bin);
}

/* Until it is cancelled, a peak inflates the noise estimate. Allow for that, until one fails. */
static bool is_promising(const echo_search *self, const echo *one) {
    const peak_place at = place_of(self, self->echoes.count, one);
    return echo_power(one) >=
               (self->has_failed ? floor_needed : floor_needed_while_in)(&self->floor, at) &&
           is_apart(self, self->echoes.count, echo_power(one), at.lag, at.bin);
}

/* In a list that is full, a new echo takes the place of a weaker one. */
static void take_tried(echo_search *self) {
    echo_list *all = &self->echoes;
    if (!is_promising(self, echoes_fit_new(all, &self->map))) {
        self->misses++;
        return;
    }
    self->loop.has_added = true;
    all->count++;
    echoes_sort(all);
    all->count -= all->count > self->map.layout->most_echoes;
}

static int add_echoes(cancellation *loop) {
    echo_search *self = loop->signals;
    echo_list *all = &self->echoes;
    const uint32_t most = self->map.layout->most_echoes;
    if (self->is_trying) {
        take_tried(self);
    } else {
        self->peak_count = self->round < MOST_ROUNDS ? list_peaks(self) : 0;
        self->next_peak = self->misses = 0;
    }
    while (self->next_peak < self->peak_count && self->misses < MOST_MISSES) {
        const map_cell cell = self->peaks[self->next_peak++];
        if (all->count == most && most > 0 && cell.power < echo_power(&all->items[most - 1]))
            break;
        self->is_trying = !is_accounted_for(self, cell);
        if (self->is_trying)
            return echoes_ask_new(all, &self->map, cell.lag, cell.bin);
    }
    self->is_trying = false;
    return PEAKTAG_OK;
}

static int refit_echoes(cancellation *loop) {
    echo_search *self = loop->signals;
    const int code = scan(self);
    if (code != PEAKTAG_OK)
        return code;
    const bool dropped = drop_failures(self);
    loop->has_converged =
        self->echoes.count == 0 || self->round >= MOST_ROUNDS || !(dropped || is_unsettled(self));
    return PEAKTAG_OK;
}

void echo_search_begin(echo_search *self) {
    self->loop = (cancellation){add_echoes, refit_echoes, self, .has_converged = true};
    self->round = self->scan_stage = self->echoes.count = 0;
    self->is_trying = self->has_failed = false;
    clutter_clear(&self->clutter);
}
