/* The window is correlated at the grid's frequency in a few dozen blocks. A small change of
 * frequency only rotates each block's sum, so the score near that frequency is a short
 * trigonometric polynomial, whose maximum is easy to find. */
#include "peaks/fit/coarse.h"

enum {
    BLOCKS_PER_LOBE = 16, /* at the least, for each 1 / L of reach */
    MAX_LOBES = 8,
};

/* Once a dwell's periods add up to this far over the noise, the rest are left out. */
#define ENOUGH_STATISTIC 150

typedef struct {
    uint32_t block, blocks;
    /* The score at an offset d is the sum of term[m] exp(-j2pi d block m), over m and -m. */
    double *reals, *imaginaries;
} score_terms;

/* Adds one period to the terms, from its blocks' correlations. */
PORTABLE VECTORISED static void add_terms(const score_terms *self, const cf64 *sums,
                                          double weight) {
    const double *parts = (const double *)sums;
    const size_t blocks = self->blocks;
    FOR_EACH(apart, blocks) {
        const double *later = parts + 2 * apart;
        double real = 0, imaginary = 0;
#pragma omp simd reduction(+ : real, imaginary)
        for (size_t m = 0; m < blocks - apart; m++) {
            real += later[2 * m] * parts[2 * m] + later[2 * m + 1] * parts[2 * m + 1];
            imaginary += later[2 * m + 1] * parts[2 * m] - later[2 * m] * parts[2 * m + 1];
        }
        self->reals[apart] += weight * real;
        self->imaginaries[apart] += weight * imaginary;
    }
}

PORTABLE static double fraction_from_error(const fraction_model *model, double error) {
    if (!(error > model->curve[0]))
        return error < model->curve[0] ? -0.5 : 0;
    for (int i = 1; i <= FRACTION_STEPS; i++) {
        const double below = model->curve[i - 1], above = model->curve[i];
        if (error <= above)
            return (i - (above - error) / (above - below)) / FRACTION_STEPS - 0.5;
    }
    return 0.5;
}

/* Fills in the terms, and returns the delay. */
PORTABLE static double measure_terms(const score_terms *self, const peak_window *window) {
    const bank_plan *plan = window->plan;
    const size_t length = plan->length;
    const fraction_model *model = &window->reference->fraction;
    const cf32 *mixed = window_mixed(window, window_frequency(window), window->scratch + length);
    cf64 *sums = (cf64 *)window_scratch(window, PLAIN);
    const cf64 turn = model->carrier * cexp(2 * M_PI * I * window_frequency(window));
    FOR_EACH(m, self->blocks)
        self->reals[m] = self->imaginaries[m] = 0;

    const double enough = window->noise > 0 ? ENOUGH_STATISTIC * window->noise : INFINITY;
    double score = 0, error = 0;
    for (uint32_t period = 0;
         period < plan->periods && !(score * plan->periods - period * window->noise > enough);
         period++) {
        const cf32 *samples = window_read(window, period, window->scratch);
        const double energy = energy_of(samples, length);
        const double weight = energy > 0 ? 1 / (energy * plan->periods) : 0;
        correlations_of_parts(samples, mixed, length, self->block, sums);
        add_terms(self, sums, weight);
        cf64 c = 0;
        FOR_EACH(m, self->blocks)
            c += sums[m];
        ADD_UP(c);
        error +=
            weight * fraction_discriminator(correlation_of(samples, mixed + 1, length - 1), c,
                                            correlation_of(samples + 1, mixed, length - 1), turn);
        score += weight * creal(c * conj(c));
    }
    return score > 0 ? fraction_from_error(model, error / score) : 0;
}

typedef struct {
    double value, slope, curvature;
} polynomial_point;

PORTABLE static polynomial_point score_near(const score_terms *self, double offset) {
    const double rate = 2 * M_PI * self->block;
    const cf64 step = cexp(-I * rate * offset);
    cf64 turn = 1;
    polynomial_point point = {0};
    for (uint32_t m = 0; m < self->blocks; m++, turn *= step) {
        const cf64 term = (m > 0 ? 2 : 1) * CMPLX(self->reals[m], self->imaginaries[m]) * turn;
        point.value += creal(term);
        point.slope += cimag(term) * rate * m;
        point.curvature -= creal(term) * rate * m * rate * m;
    }
    return point;
}

/* Finds the highest lobe within `reach` of 0, by steps of `stride`. */
PORTABLE static double scan(const score_terms *self, double reach, double stride) {
    double best = 0, highest = score_near(self, 0).value * (1 + 1e-9);
    for (int i = 1; i * stride <= reach * (1 + 1e-9); i++) {
        for (int sign = -1; sign <= 1; sign += 2) {
            const double value = score_near(self, sign * i * stride).value;
            if (value > highest) {
                highest = value;
                best = sign * i * stride;
            }
        }
    }
    return best;
}

/* Newton's method, kept between `low` and `high`. */
PORTABLE static double climb(const score_terms *self, double offset, double low, double high) {
    for (int i = 0; i < 3; i++) {
        const polynomial_point point = score_near(self, offset);
        if (!(point.curvature < 0))
            break;
        offset = fmin(fmax(offset - point.slope / point.curvature, low), high);
    }
    return offset;
}

PORTABLE double score_at(const peak_window *window, double frequency) {
    const bank_plan *plan = window->plan;
    const cf32 *mixed = window_mixed(window, frequency, window->scratch + plan->length);
    double score = 0;
    for (uint32_t period = 0; period < plan->periods; period++) {
        const cf32 *samples = window_read(window, period, window->scratch);
        const double energy = energy_of(samples, plan->length);
        const cf64 c = correlation_of(samples, mixed, plan->length);
        score += energy > 0 ? creal(c * conj(c)) / (energy * plan->periods) : 0;
    }
    return isfinite(score) ? fmin(score, 1) : 0;
}

PORTABLE uint64_t coarse_highest_lag(const peak_window *window) {
    const transform *fft = window->fft;
    const int64_t lag = (int64_t)window->lag, half = window->length / 2;
    cf32 *product = window_scratch(window, SPECTRUM), *plain = window_scratch(window, PLAIN);
    if (window_spectrum(window, 0, window_frequency(window)) == 0)
        return window->lag;
    window_waveform(window, window->scratch);
    transform_run(fft, window->scratch, window->length, plain);
    FOR_EACH(k, window->size)
        product[k] *= conjf(plain[k]);
    cf32 *correlations = plain;
    transform_inverse(fft, product, window->scratch, correlations);

    const number_range near = range_overlap(window->lags, (number_range){lag - half, lag + half});
    const size_t before = (size_t)(lag - near.first);
    const cf32 *earlier = correlations + window->size - before;
    const size_t late = highest_power_at(correlations, (size_t)(near.end - lag));
    const size_t early = highest_power_at(earlier, before);
    return before > 0 && power_of(earlier[early]) > power_of(correlations[late])
               ? (uint64_t)near.first + early
               : window->lag + late;
}

PORTABLE double coarse_reach(const bank_plan *plan) {
    return fmin(fmax(grid_step(&plan->grid), 1.0 / plan->length), (double)MAX_LOBES / plan->length);
}

PORTABLE fit_point coarse_estimate(const peak_window *window) {
    const bank_plan *plan = window->plan;
    const double reach = coarse_reach(plan), stride = 0.25 / plan->length;
    const uint64_t longest = (uint64_t)(1 / (reach * BLOCKS_PER_LOBE));
    const uint32_t block = (uint32_t)max_u64(1, power_of_two_from(longest + 1) / 2);
    const uint32_t blocks = (uint32_t)divide_up(plan->length, block);
    double *reals = (double *)window_scratch(window, SPECTRUM);
    const score_terms terms = {block, blocks, reals, reals + blocks};
    const double delay = measure_terms(&terms, window), start = scan(&terms, reach, stride);
    return (fit_point){delay,
                       window_frequency(window) + climb(&terms, start, fmax(start - stride, -reach),
                                                        fmin(start + stride, reach))};
}
