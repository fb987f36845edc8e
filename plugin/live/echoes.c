#include "plugin/live/echoes.h"

#include <math.h>
#include <string.h>

#include "readers/resample.h"

/* A fit may end this far from the middle of its patch, and reads one step further. */
#define LAG_LEEWAY 1.99
#define BIN_LEEWAY 3.99

/* Sinc interpolation is wrong at the very edge of the band, where a noisy reference still has
 * power. So a peak is located on the inner band, and only its value is read on the whole band. */
#define WHOLE_BAND 1
#define INNER_BAND (1 - 4.0 / LAG_LOBES)

/* Two echoes are fitted jointly if one has this share of its amplitude at the other's peak. For the
 * rest, it is enough that each scan cancels them. */
#define NEIGHBOURS 0.02
#define SETTLED 1e-4 /* of a peak's width, or of its value */
enum { MOST_CLIMBS = 8, MOST_SWEEPS = 40 };

typedef struct {
    const echo *items[MOST_ECHOES];
    uint32_t count;
} neighbours;

static double complex shape_at(const ambiguity *shape, echo_peak peak, double lag, double bin,
                               double band) {
    if (peak.value == 0)
        return 0;
    return peak.value * ambiguity_at(shape, lag - peak.lag, bin - peak.bin, band) *
           cexp(2 * M_PI * I * layout_carrier(shape->layout, peak.bin) * (lag - peak.lag));
}

double echo_share_at(const echo_list *all, const echo *self, double lag, double bin) {
    return cabs(ambiguity_at(all->shape, lag - self->now.lag, bin - self->now.bin, WHOLE_BAND));
}

/* The carrier's phase step from lag to lag is removed, so that the patch varies slowly. */
static void take_patch(const cross_layout *layout, const cf32 *cells, echo *self) {
    cf32 to_middle[PATCH_BINS];
    for (int j = 0; j < PATCH_BINS; j++)
        to_middle[j] = (cf32)layout_to_middle(layout, self->bin - BIN_MARGIN + j);
    for (int i = 0; i < PATCH_LAGS; i++) {
        const cf32 turn =
            (cf32)cexp(2 * M_PI * I * layout_carrier(layout, self->bin) * (LAG_MARGIN - i));
        for (int j = 0; j < PATCH_BINS; j++)
            self->patch[i][j] = *cells++ * turn * to_middle[j];
    }
}

static double complex patch_at(const cross_layout *layout, const echo *self, double lag, double bin,
                               double band) {
    double across[2 * LAG_LOBES], up[2 * BIN_LOBES];
    sinc_weights(lag - floor(lag), band, LAG_LOBES, across);
    sinc_weights(bin - floor(bin), 1, BIN_LOBES, up);
    const int first_lag = (int)floor(lag) - self->lag + LAG_MARGIN + 1 - LAG_LOBES;
    const int first_bin = (int)floor(bin) - self->bin + BIN_MARGIN + 1 - BIN_LOBES;
    double complex sum = 0;
    for (int i = 0; i < 2 * LAG_LOBES; i++) {
        double complex row = 0;
        for (int j = 0; j < 2 * BIN_LOBES; j++)
            row += up[j] * self->patch[first_lag + i][first_bin + j];
        sum += across[i] * row;
    }
    return sum * cexp(2 * M_PI * I * layout_carrier(layout, self->bin) * (lag - self->lag));
}

/* The map's value with this echo restored, and its neighbours cancelled at their latest fits. */
static double complex value_at(const ambiguity *shape, const echo *self, const neighbours *near,
                               double lag, double bin, double band) {
    double complex sum =
        patch_at(shape->layout, self, lag, bin, band) + shape_at(shape, self->out, lag, bin, band);
    for (uint32_t i = 0; i < near->count; i++)
        sum += shape_at(shape, near->items[i]->out, lag, bin, band) -
               shape_at(shape, near->items[i]->now, lag, bin, band);
    return sum;
}

static double amplitude(const ambiguity *shape, const echo *self, const neighbours *near,
                        double lag, double bin) {
    return cabs(value_at(shape, self, near, lag, bin, INNER_BAND));
}

double complex echo_alone_at(const echo_list *all, const echo *self, double lag) {
    return shape_at(all->shape, self->now, lag, self->now.bin, WHOLE_BAND) /
           layout_loss(all->shape->layout, self->now.bin);
}

double complex echo_gain(const echo_list *all, const echo *self) {
    const cross_layout *layout = all->shape->layout;
    const double bin = self->now.bin;
    return self->now.value / layout_to_middle(layout, bin) * layout_to_start(layout, bin) /
           (layout_loss(layout, bin) * sqrt(all->shape->energy));
}

/* The steps to the vertex of the parabola through three values; or one uphill, if it is convex. */
static double to_vertex(double before, double here, double after) {
    const double bend = 2 * here - before - after, furthest = 2;
    if (!(bend > 0))
        return after > here || before > here ? copysign(1, after - before) : 0;
    return fmax(fmin((after - before) / (2 * bend), furthest), -furthest);
}

static double within(double value, double middle, double leeway) {
    return fmax(fmin(value, middle + leeway), middle - leeway);
}

static void climb(const ambiguity *shape, echo *self, const neighbours *near) {
    const double lags = fmin(shape->lag_width / 8, 1), bins = fmin(shape->bin_width / 8, 1);
    echo_peak *at = &self->now;
    for (int i = 0; i < MOST_CLIMBS; i++) {
        const echo_peak last = *at;
        const double here = amplitude(shape, self, near, last.lag, last.bin);
        at->lag += lags * to_vertex(amplitude(shape, self, near, last.lag - lags, last.bin), here,
                                    amplitude(shape, self, near, last.lag + lags, last.bin));
        at->bin += bins * to_vertex(amplitude(shape, self, near, last.lag, last.bin - bins), here,
                                    amplitude(shape, self, near, last.lag, last.bin + bins));
        at->lag = within(at->lag, self->lag, LAG_LEEWAY);
        at->bin = within(at->bin, self->bin, BIN_LEEWAY);
        if (fabs(at->lag - last.lag) < SETTLED * shape->lag_width &&
            fabs(at->bin - last.bin) < SETTLED * shape->bin_width)
            break;
    }
    at->value = value_at(shape, self, near, at->lag, at->bin, WHOLE_BAND);
}

/* The power on the map of the difference between two fits. */
static double change_between(const ambiguity *shape, echo_peak before, echo_peak after) {
    const double moved = hypot((after.lag - before.lag) / shape->lag_width,
                               (after.bin - before.bin) / shape->bin_width);
    const double complex stayed = shape_at(shape, before, after.lag, after.bin, WHOLE_BAND);
    return pow(cabs(after.value - stayed), 2) + pow(moved * cabs(after.value), 2);
}

/* A patch stays among the lags that are searched, which leaves its margins on the map. */
static map_area place_patch(const cross_layout *layout, echo *self) {
    const cross_plan *plan = &layout->plan;
    self->lag = (int32_t)fmax(fmin(round(self->now.lag), layout->most), layout->least);
    self->bin = (int32_t)fmax(fmin(round(self->now.bin), plan->first_bin + (plan->rows - 1.0)),
                              plan->first_bin);
    return (map_area){(uint32_t)(self->lag - LAG_MARGIN - layout->first_lag), PATCH_LAGS,
                      self->bin - BIN_MARGIN, PATCH_BINS};
}

static void fit_together(echo_list *self) {
    bool near[MOST_ECHOES][MOST_ECHOES] = {0};
    for (uint32_t i = 0; i < self->count; i++) {
        for (uint32_t j = 0; j < i; j++) {
            const echo_peak other = self->items[j].now;
            near[i][j] = near[j][i] =
                echo_share_at(self, &self->items[i], other.lag, other.bin) > NEIGHBOURS;
        }
    }
    bool moves = true;
    for (int sweep = 0; moves && sweep < MOST_SWEEPS; sweep++) {
        moves = false;
        for (uint32_t i = 0; i < self->count; i++) {
            echo *one = &self->items[i];
            neighbours others = {0};
            for (uint32_t j = 0; j < self->count; j++)
                if (near[i][j])
                    others.items[others.count++] = &self->items[j];
            if (sweep > 0 && others.count == 0)
                continue;
            const echo_peak last = one->now;
            climb(self->shape, one, &others);
            moves |= others.count > 0 && change_between(self->shape, last, one->now) >
                                             SETTLED * SETTLED * echo_power(one);
        }
    }
}

int echoes_ask_all(echo_list *self, scanner *map) {
    map_area areas[MOST_ECHOES];
    for (uint32_t i = 0; i < self->count; i++)
        areas[i] = place_patch(map->layout, &self->items[i]);
    return self->count > 0 ? scanner_peek(map, areas, self->count) : BACKEND_BUSY;
}

double echoes_refit(echo_list *self, const scanner *map) {
    for (size_t i = 0; i < self->count; i++)
        take_patch(map->layout, scanner_cells(map) + i * PATCH_LAGS * PATCH_BINS, &self->items[i]);
    fit_together(self);
    double change = 0;
    for (const echo *each = self->items; each < self->items + self->count; each++)
        change = fmax(change, change_between(self->shape, each->out, each->now));
    return change;
}

int echoes_ask_new(echo_list *self, scanner *map, int32_t lag, int32_t bin) {
    echo *one = &self->items[self->count];
    one->now = one->out = (echo_peak){lag, bin};
    const map_area area = place_patch(map->layout, one);
    return scanner_peek(map, &area, 1);
}

const echo *echoes_fit_new(echo_list *self, const scanner *map) {
    echo *one = &self->items[self->count];
    take_patch(map->layout, scanner_cells(map), one);
    climb(self->shape, one, &(neighbours){0});
    return one;
}

void echoes_remove(echo_list *self, const echo *one) {
    const size_t place = (size_t)(one - self->items);
    memmove(&self->items[place], one + 1, (--self->count - place) * sizeof *one);
}

static int by_power(const void *a, const void *b) {
    return (echo_power(a) < echo_power(b)) - (echo_power(a) > echo_power(b));
}

void echoes_sort(echo_list *self) {
    qsort(self->items, self->count, sizeof *self->items, by_power);
}

void echoes_add_filters(echo_list *self, scanner *map) {
    const cross_layout *layout = map->layout;
    for (echo *each = self->items; each < self->items + self->count; each++) {
        const double lag = each->now.lag, frequency = layout_carrier(layout, each->now.bin);
        const double complex gain = echo_gain(self, each) * cexp(-2 * M_PI * I * frequency * lag);
        double weights[2 * ECHO_LOBES];
        sinc_weights(lag - floor(lag), 1, ECHO_LOBES, weights);
        cf32 *taps = scanner_begin_filter(map) +
                     ((int64_t)floor(lag) + 1 - ECHO_LOBES - layout->plan.first_tap);
        for (int i = 0; i < 2 * ECHO_LOBES; i++)
            taps[i] = (cf32)(gain * weights[i]);
        scanner_add_filter(map, frequency);
        each->out = each->now;
    }
}
