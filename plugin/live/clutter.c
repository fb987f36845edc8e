#include "plugin/live/clutter.h"

#include <math.h>
#include <string.h>

/* Diagonal loading, as a share of the block's energy, to cover rounding. A narrow signal at several
 * frequencies may need more, so each further attempt takes ten times as much. */
#define LEAST_LOADING 1e-6
enum { LOADINGS = 6 };

int clutter_make(clutter *self, const cross_layout *layout) {
    const size_t taps = layout->clutter_taps, rows = layout_clutter_rows(layout);
    self->layout = layout;
    self->count = taps * rows;
    if (self->count == 0)
        return PEAKTAG_OK;
    self->factor = calloc(self->count * self->count, sizeof(cf32));
    self->own = calloc(2 * self->count, sizeof(double complex));
    self->weights = calloc(self->count, sizeof(double complex));
    self->step = calloc(self->count, sizeof(double complex));
    self->generator = (schur_generator){self->count, taps, 2 * (rows + 1),
                                        calloc(4 * (rows + 1) * self->count, sizeof(double))};
    self->side = calloc(self->count, sizeof(cf32));
    self->turned = calloc(2 * self->count, sizeof(double complex));
    const bool made = self->factor && self->own && self->weights && self->step && self->side &&
                      self->generator.values && self->turned;
    return made ? PEAKTAG_OK : fail_memory("the clutter");
}

void clutter_free(clutter *self) {
    free(self->factor);
    free(self->own);
    free(self->weights);
    free(self->step);
    free(self->side);
    free(self->generator.values);
    free(self->turned);
}

uint64_t clutter_bytes(const clutter *self) {
    return self->count *
           (self->count * sizeof(cf32) + 2 * self->generator.columns * sizeof(double));
}

/* The frequencies are numbered 0, 1, -1, 2, -2 ... steps from 0 Hz. */
static int32_t steps_of(size_t row) {
    return row % 2 ? (int32_t)(row + 1) / 2 : -(int32_t)row / 2;
}

static size_t row_of(int32_t steps) {
    return (size_t)(steps > 0 ? 2 * steps - 1 : -2 * steps);
}

static double frequency_of(const cross_layout *layout, size_t row) {
    return layout_frequency(layout, (double)steps_of(row) * layout->clutter_bins);
}

/* The cells of the clutter's taps from `first_lag` on, at `sides` frequencies to each side. */
static map_area area_of(const scanner *map, int32_t first_lag, uint32_t sides) {
    const uint32_t reach = sides * map->layout->clutter_bins;
    return (map_area){(uint32_t)(first_lag - map->job.first_lag), map->layout->clutter_taps,
                      -(int32_t)reach, 2 * reach + 1};
}

/* Gives the correlation as [frequency][lag], from a peek at area_of(). */
static void read_cells(const scanner *map, uint32_t sides, double complex *out) {
    const map_area area = area_of(map, map->job.first_lag, sides);
    for (size_t row = 0; row <= 2 * (size_t)sides; row++) {
        const int32_t bin = steps_of(row) * (int32_t)map->layout->clutter_bins;
        const double complex turn = layout_to_start(map->layout, bin);
        const cf32 *cells = scanner_cells(map) + (bin - area.bin);
        for (size_t lag = 0; lag < area.lags; lag++)
            *out++ = cells[lag * area.bins] * turn;
    }
}

static void read_ends(clutter *self, const scanner *map) {
    const cross_layout *layout = self->layout;
    const size_t taps = layout->clutter_taps, starts[] = {0, layout->plan.length - taps};
    for (size_t end = 0; end < 2; end++) {
        const cf32 *samples = (const cf32 *)map->result.ends[end];
        for (size_t row = 0; row < layout_clutter_rows(layout); row++)
            for (size_t k = 0; k < taps; k++)
                self->turned[(2 * row + end) * taps + k] =
                    samples[k] *
                    cexp(2 * M_PI * I * frequency_of(layout, row) * (double)(starts[end] + k));
    }
}

/* The correlation of the copy at lag 0 of `other` with the copy at `lag` of `row`. */
static double complex first_sum(const clutter *self, size_t lag, size_t row, size_t other) {
    return self->own[row_of(steps_of(row) - steps_of(other)) * self->layout->clutter_taps + lag] *
           cexp(2 * M_PI * I * frequency_of(self->layout, other) * (double)lag);
}

/* One step down a diagonal, each sum gains a product at the block's start and loses one at its end.
 * Those give the generator's last column of each sign. The others give each frequency's first row
 * and column, c e^H + e c^H with e its place, as ((c + e) (c + e)^H - (c - e) (c - e)^H) / 2. */
static bool factorise(clutter *self, double loading) {
    const size_t taps = self->layout->clutter_taps, rows = layout_clutter_rows(self->layout);
    const schur_generator *all = &self->generator;
    for (size_t i = 0; i < self->count; i++) {
        const size_t row = i / taps, lag = i % taps;
        const double complex *start = self->turned + 2 * row * taps, *end = start + taps;
        schur_set(all, rows, i, lag > 0 ? conj(start[taps - 1 - lag]) * sqrt(self->unit) : 0);
        schur_set(all, 2 * rows + 1, i, lag > 0 ? conj(end[taps - lag]) * sqrt(self->unit) : 0);
        for (size_t other = 0; other < rows; other++) {
            const bool is_own = i == other * taps;
            const double complex sum = first_sum(self, lag, row, other) * self->unit;
            const double complex c = (is_own ? creal(sum) + loading : sum) / (lag == 0 ? 2 : 1);
            schur_set(all, other, i, (c + is_own) * M_SQRT1_2);
            schur_set(all, rows + 1 + other, i, (c - is_own) * M_SQRT1_2);
        }
    }
    return schur_factorise(all, self->factor);
}

int clutter_ask_block(const clutter *self, scanner *map) {
    const map_area area = area_of(map, 0, 2 * self->layout->clutter_sides);
    return self->count > 0 ? scanner_peek(map, &area, 1) : BACKEND_BUSY;
}

void clutter_prepare(clutter *self, const scanner *map, double energy) {
    self->is_solved = self->count == 0;
    if (self->is_solved)
        return;
    self->unit = 1 / energy;
    self->attempts = 0;
    read_cells(map, 2 * self->layout->clutter_sides, self->own);
    read_ends(self, map);
}

/* A loading that barely suffices leaves the matrix nearly singular, and the steps then diverge. */
bool clutter_solve(clutter *self) {
    while (!self->is_solved && self->attempts < LOADINGS) {
        const double loading = LEAST_LOADING * pow(10, self->attempts++);
        self->is_solved =
            factorise(self, loading) && (self->attempts == 1 || factorise(self, 2 * loading));
    }
    return self->is_solved;
}

void clutter_clear(clutter *self) {
    if (self->count > 0)
        memset(self->weights, 0, self->count * sizeof *self->weights);
}

int clutter_ask_step(const clutter *self, scanner *map) {
    const map_area area = area_of(map, -CLUTTER_LEAD, self->layout->clutter_sides);
    return self->count > 0 ? scanner_peek(map, &area, 1) : BACKEND_BUSY;
}

double clutter_step(clutter *self, const scanner *map, bool is_first) {
    const cross_layout *layout = self->layout;
    if (self->count == 0 || !self->is_solved)
        return 0;
    double highest = 0;
    read_cells(map, layout->clutter_sides, self->step);
    for (size_t i = 0; i < self->count; i++) {
        const double power = creal(self->step[i] * conj(self->step[i]));
        highest = power > highest ? power : highest; /* GCC 12 for aarch64 crashes on fmax() here */
        self->side[i] = (cf32)self->step[i];
    }
    const size_t order = is_first ? layout->clutter_taps : self->count;
    cholesky_solve(self->factor, self->count, order, self->side);
    for (size_t i = 0; i < order; i++)
        self->weights[i] += self->side[i] * self->unit / map->job.scale;
    return highest;
}

/* A weight's copy of the block is mixed and then delayed, but a filter mixes last. */
void clutter_add_filters(const clutter *self, scanner *map) {
    const cross_layout *layout = self->layout;
    for (size_t row = 0; row < layout_clutter_rows(layout); row++) {
        const double frequency = frequency_of(layout, row);
        cf32 *taps = scanner_begin_filter(map) + (-CLUTTER_LEAD - layout->plan.first_tap);
        for (size_t lag = 0; lag < layout->clutter_taps; lag++)
            taps[lag] = (cf32)(self->weights[row * layout->clutter_taps + lag] *
                               cexp(-2 * M_PI * I * frequency * ((double)lag - CLUTTER_LEAD)));
        scanner_add_filter(map, frequency);
    }
}
