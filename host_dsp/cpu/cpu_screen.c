#include "host_dsp/cpu/cpu_screen.h"

#include <string.h>

enum { FEWEST_POINTS = 256 }; /* a shorter transform is mostly overhead */

#define ROUNDING_WEIGHT 1e-9F /* float32 errs by under 1e-6 of a row FFT's amplitude */
#define ROUNDING_SHARE 0.999F

/* The cost of screening a cell, where measuring it costs 1. A screened job needs every CFAR
 * threshold (20 cells each, or 100 in a dwell) and every snapshot (about one row FFT in all). */
static double cost_of(const bank_plan *plan, uint32_t size, uint32_t stride) {
    const whitening_plan *whitening = &plan->whitening;
    const double sharing = whitening->at_once ? whitening->group_bins : plan->grid.count;
    const double thresholds =
        (plan->periods > 1 ? 100 : 20) / (sharing * (double)step_lags(whitening) * plan->periods) +
        1.0 / plan->references / plan->grid.count;
    return (1 + 1 / sharing) / stride + (whitening->at_once ? thresholds : 0) +
           screen_kept(plan, screen_shape_of(plan, size, stride), whitening->at_once,
                       plan->screen->statistic, segment_hop(plan, size));
}

screen_shape cpu_screen_choose(const bank_plan *plan, uint32_t size) {
    screen_shape best = {0};
    double least = 0.8;
    for (uint32_t stride = 2;
         plan->screen && stride < 1U << SCREEN_STRIDES && size / stride >= FEWEST_POINTS;
         stride *= 2) {
        const double cost = cost_of(plan, size, stride);
        best = cost < least ? screen_shape_of(plan, size, stride) : best;
        least = fmin(cost, least);
    }
    return best;
}

static split_complex reference_of(const cpu_screen *self, size_t number) {
    float *real = self->references + 2 * number * self->shape.points;
    return (split_complex){real, real + self->shape.points};
}

bool cpu_screen_create(cpu_screen *self, bank_shape *shape) {
    const size_t points =
        (size_t)self->bank->plan->references * self->walk.classes * self->shape.points;
    shape->host_bytes += points * sizeof(cf32) + self->size * sizeof(float);
    self->references = vector_allocate(points, sizeof(cf32));
    self->bin_weights = calloc(self->size, sizeof(float));
    return self->references && self->bin_weights &&
           transform_create(&self->fft, self->bank->backend->host, self->shape.points);
}

void cpu_screen_destroy(cpu_screen *self) {
    transform_destroy(&self->fft);
    free(self->references);
    free(self->bin_weights);
}

void cpu_screen_add_reference(cpu_screen *self, size_t number, split_complex spectrum) {
    const split_complex own = reference_of(self, number);
    for (size_t point = 0; point < self->size; point++) {
        const size_t k = (self->shape.first_bin + point) & (self->size - 1);
        const float real = spectrum.real[k], imaginary = spectrum.imaginary[k];
        const bool inside = point < self->shape.points;
        const float weight =
            (real * real + imaginary * imaginary) * (inside ? ROUNDING_WEIGHT : OUTSIDE_WEIGHT);
        self->bin_weights[k] = weight > self->bin_weights[k] ? weight : self->bin_weights[k];
        if (inside) {
            own.real[point] = real;
            own.imaginary[point] = imaginary;
        }
    }
}

/* Makes each bin's weight the maximum over all the grid's shifts. Each round doubles the span. */
void cpu_screen_finish_references(cpu_screen *self, cf32 *spare) {
    const uint64_t shifts = divide_up(self->bank->plan->grid.count, self->walk.classes);
    float *before = (float *)spare;
    for (uint64_t run = 1, more = 0; run < shifts; run += more) {
        more = min_u64(run, shifts - run);
        memcpy(before, self->bin_weights, self->size * sizeof *before);
        for (size_t k = 0; k < self->size; k++)
            self->bin_weights[k] =
                fmaxf(before[k], before[(k - more * self->walk.shift) & (self->size - 1)]);
    }
}

void cpu_screen_lay_out(cpu_screen *self, size_t transforms, arena *from) {
    self->margins = arena_take(from, transforms, sizeof(float));
    self->weights = arena_take(from, transforms * self->shape.points, sizeof(float));
}

/* How many points have any of the first `lags` lags within their reach. */
static uint32_t points_for(const cpu_screen *self, uint32_t lags) {
    return (uint32_t)divide_up(lags - 1, self->shape.stride) + 1;
}

VECTORISED void cpu_screen_prepare(const cpu_screen *self, size_t number, split_complex spectrum,
                                   const float *weights, uint32_t lags) {
    const float *bin_weights = self->bin_weights;
    float margin = 0;
#pragma omp simd reduction(+ : margin)
    for (size_t k = 0; k < self->size; k++)
        margin +=
            (spectrum.real[k] * spectrum.real[k] + spectrum.imaginary[k] * spectrum.imaginary[k]) *
            bin_weights[k];
    self->margins[number] = margin;
    for (uint32_t point = 0; point < points_for(self, lags); point++) {
        const int64_t stride = self->shape.stride, lag = point * stride;
        const number_range reach = {max_i64(lag - stride + 1, 0), min_i64(lag + stride, lags)};
        float highest = 0;
        for (int64_t n = reach.first; n < reach.end; n++)
            highest = weights[n] > highest ? weights[n] : highest;
        self->weights[number * self->shape.points + point] = highest;
    }
}

/* Gives the square root of the lowest threshold within each point's reach. */
static void take_thresholds(const cpu_screen *self, segment_strip strip, uint32_t group,
                            float *roots) {
    const host_bank *bank = self->bank;
    const uint32_t stride = self->shape.stride, count = points_for(self, strip.lags);
    const uint32_t step = bank->whitens ? (uint32_t)step_lags(&bank->plan->whitening) : 0;
    for (uint32_t point = 0; point < count; point++)
        roots[point] = bank->whitens ? INFINITY : sqrtf(bank->job->fixed_threshold);
    const int64_t first = job_period_index(bank->plan, bank->job, strip.run, 0) + strip.first;
    for (uint32_t from = 0, to = 0; bank->whitens && from < strip.lags; from = to) {
        to = (uint32_t)min_i64(((first + from) | (step - 1)) + 1 - first, strip.lags);
        const uint32_t number = step_of(bank->plan, bank->job, strip.run, strip.first + from);
        const float root =
            sqrtf(cfar_threshold_at(&bank->cfar, strip.row, strip.run, group, number).least);
        for (uint32_t point = from / stride, end = points_for(self, to); point < end; point++)
            roots[point] = root < roots[point] ? root : roots[point];
    }
}

/* The limits are of |c|^2 or, in a dwell, of the score. */
VECTORISED void cpu_screen_set_limits(const cpu_screen *self, const screened_strip *own,
                                      uint32_t group) {
    const size_t count = points_for(self, own->strip.lags), periods = self->bank->plan->periods;
    const float *weights = self->weights + (size_t)own->strip.transform * self->shape.points;
    const float *margins = self->margins + own->strip.transform;
    const float share = ROUNDING_SHARE * screen_share(self->shape.loss, self->bank->whitens,
                                                      self->bank->job->statistic);
    float *restrict limits = own->scratch->limits, *restrict squares = own->scratch->means;
    take_thresholds(self, own->strip, group, limits);
    memset(squares, 0, count * sizeof *squares);
    for (size_t period = 0; period < periods; period++)
        for (size_t point = 0; point < count; point++)
            squares[point] += weights[period * self->shape.points + point] * margins[period];
    for (size_t point = 0; point < count; point++) {
        const float limit = screen_limit(share, limits[point], sqrtf(squares[point]));
        limits[point] = limit * limit / (periods > 1 ? 1 : weights[point]);
    }
}

VECTORISED bool cpu_screen_keeps(const cpu_screen *self, const screened_strip *own, uint32_t bin) {
    const size_t count = points_for(self, own->strip.lags), periods = self->bank->plan->periods;
    const split_complex wanted = reference_of(
        self, (size_t)own->strip.reference * self->walk.classes + bin % self->walk.classes);
    const size_t first =
        (self->shape.first_bin + grid_walk_shift(self->walk, bin, self->size)) & (self->size - 1);
    const float *weights = self->weights + (size_t)own->strip.transform * self->shape.points;
    float *restrict powers = own->scratch->powers, *restrict sums = own->scratch->means;
    for (size_t period = 0; period < periods; period++, weights += self->shape.points) {
        transform_product(&self->fft, wanted,
                          split_complex_from(own->spectra, period * own->pitch + first),
                          own->scratch->spare, powers);
        for (size_t point = 0; periods > 1 && point < count; point++)
            sums[point] = (period > 0 ? sums[point] : 0) + powers[point] * weights[point];
    }
    const float *reached = periods > 1 ? sums : powers, *limits = own->scratch->limits;
    uint32_t passing = 0;
#pragma omp simd reduction(+ : passing)
    for (size_t point = 0; point < count; point++)
        passing += !(reached[point] < limits[point]);
    return passing > 0;
}
