#include "host_dsp/cpu/cpu_screen.h"

#include <string.h>

enum { FEWEST_POINTS = 256 }; /* a shorter transform is mostly overhead */

#define MOST_COST 0.8         /* of a stage that is worth having, over that of the full search */
#define FIXED_COST 0.42       /* of a row FFT in 16 bits, where one in float32 costs 1 */
#define FIXED_LIMIT 0.9       /* about the share of a limit that its margin and its runs leave */
#define ROUNDING_WEIGHT 1e-9F /* float32 errs by under 1e-6 of a row FFT's amplitude */
#define ROUNDING_SHARE 0.999F

/* How many frequencies have the same thresholds. */
static double sharing_of(const bank_plan *plan) {
    return plan->whitening.at_once ? plan->whitening.group_bins : plan->grid.count;
}

/* The cost of screening a cell, where measuring it costs 1. A screened job needs every CFAR
 * threshold (20 cells each, or 100 in a dwell) and every snapshot (about one row FFT in all). */
static double cost_of(const bank_plan *plan, uint32_t size, uint32_t stride, double each,
                      double of_statistic) {
    const whitening_plan *whitening = &plan->whitening;
    const double sharing = sharing_of(plan);
    const double thresholds =
        (plan->periods > 1 ? 100 : 20) / (sharing * (double)step_lags(whitening) * plan->periods) +
        1.0 / plan->references / plan->grid.count;
    return each / stride + (whitening->at_once ? thresholds : 0) +
           screen_kept(plan, screen_shape_of(plan, size, stride), whitening->at_once,
                       of_statistic * plan->screen->statistic, segment_hop(plan, size));
}

/* Of a row FFT in 16 bits, with the lanes that are idle and the packing of the input. A dwell's
 * threshold is too near its mean for that rounding. */
static double fixed_cost_of(const bank_plan *plan, grid_walk walk, uint32_t points) {
    if (!fixed_fft_kernel(UINT32_MAX) || plan->periods > 1 || walk.shift == 0 ||
        points > FIXED_LARGEST)
        return INFINITY;
    const double lanes = fixed_screen_blocks(plan, walk) * FIXED_LANES;
    const double packing = 2 * (1 + lanes * walk.shift / points) / plan->references;
    return (FIXED_COST * lanes * walk.classes + packing) / plan->grid.count;
}

cpu_screen cpu_screen_choose(const host_bank *bank, uint32_t size) {
    const bank_plan *plan = bank->plan;
    cpu_screen best = {bank, .size = size, .walk = grid_walk_for(&plan->grid, size)};
    double least = MOST_COST;
    for (uint32_t stride = 1;
         plan->screen && stride < 1U << SCREEN_STRIDES && size / stride >= FEWEST_POINTS;
         stride *= 2) {
        const double in_floats = cost_of(plan, size, stride, 1 + 1 / sharing_of(plan), 1),
                     in_fixed = cost_of(plan, size, stride,
                                        fixed_cost_of(plan, best.walk, size / stride), FIXED_LIMIT);
        const double cost = fmin(in_floats, in_fixed);
        if (cost < least) {
            best.shape = screen_shape_of(plan, size, stride);
            best.is_fixed_point = in_fixed < in_floats;
            best.is_float = in_floats < MOST_COST;
            least = cost;
        }
    }
    return best;
}

static split_complex reference_of(const cpu_screen *self, size_t number) {
    float *real = self->references + 2 * number * self->shape.points;
    return (split_complex){real, real + self->shape.points};
}

bool cpu_screen_create(cpu_screen *self, bank_shape *shape) {
    const bank_plan *plan = self->bank->plan;
    shape->host_bytes += self->size * sizeof(float);
    self->bin_weights = calloc(self->size, sizeof(float));
    if (!self->bin_weights ||
        (self->is_fixed_point &&
         !fixed_screen_create(&self->fixed, plan, self->shape, self->size, shape)))
        return false;
    if (!self->is_float)
        return true;
    const size_t points = (size_t)plan->references * self->walk.classes * self->shape.points;
    shape->host_bytes += points * sizeof(cf32);
    self->references = vector_allocate(points, sizeof(cf32));
    return self->references &&
           transform_create(&self->fft, self->bank->backend->host, self->shape.points);
}

void cpu_screen_destroy(cpu_screen *self) {
    fixed_screen_destroy(&self->fixed);
    transform_destroy(&self->fft);
    free(self->references);
    free(self->bin_weights);
}

void cpu_screen_add_reference(cpu_screen *self, size_t number, split_complex spectrum) {
    if (self->is_fixed_point)
        fixed_screen_add_reference(&self->fixed, number, spectrum);
    for (size_t point = 0; point < self->size; point++) {
        const size_t k = (self->shape.first_bin + point) & (self->size - 1);
        const float real = spectrum.real[k], imaginary = spectrum.imaginary[k];
        const bool inside = point < self->shape.points;
        const float weight =
            (real * real + imaginary * imaginary) * (inside ? ROUNDING_WEIGHT : OUTSIDE_WEIGHT);
        self->bin_weights[k] = weight > self->bin_weights[k] ? weight : self->bin_weights[k];
        if (inside && self->is_float) {
            reference_of(self, number).real[point] = real;
            reference_of(self, number).imaginary[point] = imaginary;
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
    if (!self->is_fixed_point)
        return;
    fixed_screen_lay_out(&self->fixed, transforms, from);
    self->kept =
        arena_take(from, transforms * self->bank->plan->references * cpu_screen_blocks(self),
                   sizeof *self->kept);
}

/* A run of points shares one limit: a single point in float32, and more in 16 bits. This counts the
 * runs that have any of the first `lags` lags within their reach. */
static uint32_t runs_for(const cpu_screen *self, uint32_t run, uint32_t lags) {
    return (uint32_t)divide_up(lags - 1, self->shape.stride) / run + 1;
}

/* The points from 1 on that have all of their lags. A constant stride lets the loop vectorise. */
ALWAYS_INLINE int64_t pool_points(const float *weights, int64_t lags, const int stride,
                                  float *restrict pooled) {
    for (int64_t i = 1; i < lags / stride; i++) {
        float highest = 0;
        UNROLL
        for (int n = 1 - stride; n < stride; n++)
            highest = weights[i * stride + n] > highest ? weights[i * stride + n] : highest;
        pooled[i] = highest;
    }
    return lags / stride;
}

/* Gives each run the highest weight within its reach. */
VECTORISED static void pool_weights(const cpu_screen *self, uint32_t run, const float *weights,
                                    uint32_t lags, float *restrict pooled) {
    const int64_t stride = self->shape.stride, apart = stride * run;
    const int64_t done = apart == 2   ? pool_points(weights, lags, 2, pooled)
                         : apart == 4 ? pool_points(weights, lags, 4, pooled)
                                      : 0;
    for (int64_t i = 0, runs = runs_for(self, run, lags); i < runs; i = max_i64(i + 1, done)) {
        const int64_t end = min_i64((i + 1) * apart, lags);
        float highest = 0;
#pragma omp simd reduction(max : highest)
        for (int64_t n = max_i64(i * apart - stride + 1, 0); n < end; n++)
            highest = weights[n] > highest ? weights[n] : highest;
        pooled[i] = highest;
    }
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
    pool_weights(self, self->is_fixed_point ? self->fixed.fft.run : 1, weights, lags,
                 self->weights + number * self->shape.points);
    if (self->is_fixed_point)
        fixed_screen_prepare(&self->fixed, number, spectrum);
}

/* Gives the square root of the lowest threshold within each run's reach, in these groups. */
static void take_thresholds(const cpu_screen *self, segment_strip strip, uint32_t run,
                            number_range groups, float *roots) {
    const host_bank *bank = self->bank;
    const uint32_t apart = self->shape.stride * run, count = runs_for(self, run, strip.lags);
    const uint32_t step = bank->whitens ? (uint32_t)step_lags(&bank->plan->whitening) : 0;
    for (uint32_t point = 0; point < count; point++)
        roots[point] = bank->whitens ? INFINITY : sqrtf(bank->job->fixed_threshold);
    const int64_t first = job_period_index(bank->plan, bank->job, strip.run, 0) + strip.first;
    for (uint32_t from = 0, to = 0; bank->whitens && from < strip.lags; from = to) {
        to = (uint32_t)min_i64(((first + from) | (step - 1)) + 1 - first, strip.lags);
        const uint32_t number = step_of(bank->plan, bank->job, strip.run, strip.first + from);
        float least = INFINITY;
        for (uint32_t group = (uint32_t)groups.first; group < groups.end; group++) {
            const float own =
                cfar_threshold_at(&bank->cfar, strip.row, strip.run, group, number).least;
            least = own < least ? own : least;
        }
        const float root = sqrtf(least);
        for (uint32_t point = from / apart, end = runs_for(self, run, to); point < end; point++)
            roots[point] = root < roots[point] ? root : roots[point];
    }
}

/* The limits are of |c|^2 or, in a dwell, of the score. */
VECTORISED static void set_limits(const cpu_screen *self, const screened_strip *own, uint32_t run,
                                  const float *weights, number_range bins) {
    const uint32_t each = host_bank_plane_bins(self->bank);
    const size_t count = runs_for(self, run, own->strip.lags), periods = self->bank->plan->periods;
    const float *margins = self->margins + own->strip.transform;
    const float share = ROUNDING_SHARE * screen_share(self->shape.loss, self->bank->whitens,
                                                      self->bank->job->statistic);
    float *restrict limits = own->scratch->limits, *restrict squares = own->scratch->means;
    take_thresholds(self, own->strip, run,
                    (number_range){bins.first / each, (bins.end - 1) / each + 1}, limits);
    memset(squares, 0, count * sizeof *squares);
    for (size_t period = 0; period < periods; period++)
        for (size_t point = 0; point < count; point++)
            squares[point] += weights[period * self->shape.points + point] * margins[period];
    for (size_t point = 0; point < count; point++) {
        const float limit = screen_limit(share, limits[point], sqrtf(squares[point]));
        limits[point] = limit * limit / (periods > 1 ? 1 : weights[point]);
    }
}

static const float *weights_of(const cpu_screen *self, const screened_strip *own) {
    return self->weights + (size_t)own->strip.transform * self->shape.points;
}

/* Few strips come this far from a stage in 16 bits, so their weights are pooled only now. */
void cpu_screen_set_limits(const cpu_screen *self, const screened_strip *own, uint32_t bin) {
    if (self->is_fixed_point)
        pool_weights(self, 1, own->weights, own->strip.lags, own->scratch->powers);
    set_limits(self, own, 1, self->is_fixed_point ? own->scratch->powers : weights_of(self, own),
               (number_range){bin, bin + 1});
}

VECTORISED bool cpu_screen_keeps(const cpu_screen *self, const screened_strip *own, uint32_t bin) {
    const size_t count = runs_for(self, 1, own->strip.lags), periods = self->bank->plan->periods;
    const split_complex wanted = reference_of(
        self, (size_t)own->strip.reference * self->walk.classes + bin % self->walk.classes);
    const size_t first =
        (self->shape.first_bin + grid_walk_shift(self->walk, bin, self->size)) & (self->size - 1);
    const float *weights = weights_of(self, own);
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

void cpu_screen_block(const cpu_screen *self, const screened_strip *own, size_t number) {
    const uint32_t classes = self->walk.classes, count = self->bank->plan->grid.count;
    const uint32_t block = (uint32_t)(number % self->fixed.blocks),
                   class = (uint32_t)(number / self->fixed.blocks % classes);
    const uint32_t first = block * FIXED_LANES * classes + class;
    if (first >= count)
        return;
    const uint32_t lanes = (uint32_t)min_u64(divide_up(count - first, classes), FIXED_LANES);
    const uint32_t run = self->fixed.fft.run;
    set_limits(self, own, run, weights_of(self, own),
               (number_range){first, first + (lanes - 1) * classes + 1});
    self->kept[number] = fixed_screen_keeps(
        &self->fixed, (size_t)own->strip.reference * classes + class, own->strip.transform, block,
        own->scratch->limits, runs_for(self, run, own->strip.lags), own->scratch->fixed_work);
}
