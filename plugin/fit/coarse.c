/* The window is correlated at the grid's frequency in a few dozen blocks. A small change of
 * frequency only rotates each block's sum, so the score near that frequency is a short
 * trigonometric polynomial, whose maximum is easy to find. */
#include "plugin/fit/coarse.h"

#include "host_dsp/math/energy.h"
#include "host_dsp/math/mixer.h"

enum {
    BLOCKS_PER_LOBE = 16, /* at the least, for each 1 / L of reach */
    MAX_LOBES = 8,
    MAX_BLOCKS = 2 * BLOCKS_PER_LOBE * MAX_LOBES + 1,
};

/* Once a dwell's periods add up to this far over the noise, the rest are left out. */
#define ENOUGH_STATISTIC 150

typedef struct {
    uint32_t block, blocks;
    /* The score at an offset d is the sum of term[m] exp(-j2pi d block m), over m and -m. */
    double reals[MAX_BLOCKS], imaginaries[MAX_BLOCKS];
} pass;

/* Adds one period to the terms, and returns its correlation. */
VECTORISED static double complex add_terms(pass *self, const cf32 *samples, const cf32 *mixed,
                                           size_t length, double weight) {
    double reals[MAX_BLOCKS], imaginaries[MAX_BLOCKS]; /* of the blocks' sums, the last first */
    double complex whole = 0;
    for (size_t m = self->blocks, k = 0; m-- > 0; k += self->block) {
        const double complex sum =
            correlation_of(samples + k, mixed + k, min_u64(self->block, length - k));
        whole += sum;
        reals[m] = creal(sum);
        imaginaries[m] = cimag(sum);
    }
    for (size_t m = 0; m < self->blocks; m++) {
        const double a = weight * reals[m], b = weight * imaginaries[m];
        for (size_t apart = 0; m + apart < self->blocks; apart++) {
            self->reals[apart] += a * reals[m + apart] + b * imaginaries[m + apart];
            self->imaginaries[apart] += b * reals[m + apart] - a * imaginaries[m + apart];
        }
    }
    return whole;
}

/* Fills in the terms, and returns the delay. */
static double measure(pass *self, const peak_window *window) {
    const bank_plan *plan = &window->bank->plan;
    const size_t length = plan->length;
    const fraction_model *model = &bank_member_of(window->bank, window->row)->fraction;
    cf32 *mixed = window->scratch + length;
    const double complex turn = model->carrier * cexp(2 * M_PI * I * window_frequency(window));
    mix(bank_waveform(window->bank, window->row), length, window_frequency(window), mixed);

    const double enough = window->noise > 0 ? ENOUGH_STATISTIC * window->noise : INFINITY;
    double score = 0, error = 0;
    for (uint32_t period = 0;
         period < plan->periods && !(score * plan->periods - period * window->noise > enough);
         period++) {
        const cf32 *samples = window_read(window, period, window->scratch);
        const double energy = energy_of(samples, length);
        const double weight = energy > 0 ? 1 / (energy * plan->periods) : 0;
        const double complex c = add_terms(self, samples, mixed, length, weight);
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

static polynomial_point score_near(const pass *self, double offset) {
    const double rate = 2 * M_PI * self->block;
    const double complex step = cexp(-I * rate * offset);
    double complex turn = 1;
    polynomial_point point = {0};
    for (uint32_t m = 0; m < self->blocks; m++, turn *= step) {
        const double complex term =
            (m > 0 ? 2 : 1) * CMPLX(self->reals[m], self->imaginaries[m]) * turn;
        point.value += creal(term);
        point.slope += cimag(term) * rate * m;
        point.curvature -= creal(term) * rate * m * rate * m;
    }
    return point;
}

/* Finds the highest lobe within `reach` of 0, by steps of `stride`. */
static double scan(const pass *self, double reach, double stride) {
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
static double climb(const pass *self, double offset, double low, double high) {
    for (int i = 0; i < 3; i++) {
        const polynomial_point point = score_near(self, offset);
        if (!(point.curvature < 0))
            break;
        offset = fmin(fmax(offset - point.slope / point.curvature, low), high);
    }
    return offset;
}

double score_at(const peak_window *window, double frequency) {
    const bank_plan *plan = &window->bank->plan;
    cf32 *mixed = window->scratch + plan->length;
    mix(bank_waveform(window->bank, window->row), plan->length, frequency, mixed);
    double score = 0;
    for (uint32_t period = 0; period < plan->periods; period++) {
        const cf32 *samples = window_read(window, period, window->scratch);
        const double energy = energy_of(samples, plan->length);
        const double complex c = correlation_of(samples, mixed, plan->length);
        score += energy > 0 ? creal(c * conj(c)) / (energy * plan->periods) : 0;
    }
    return isfinite(score) ? fmin(score, 1) : 0;
}

uint64_t coarse_highest_lag(const peak_window *window) {
    const transform *fft = &window->bank->fft;
    const int64_t lag = (int64_t)window->lag, half = window->bank->plan.length / 2;
    cf32 *product = window_scratch(window, SPECTRUM), *plain = window_scratch(window, PLAIN);
    if (window_spectrum(window, 0, window_frequency(window)) == 0)
        return window->lag;
    window_waveform(window, window->scratch);
    transform_run(fft, window->scratch, window->bank->plan.length, plain);
    for (size_t k = 0; k < fft->size; k++)
        product[k] *= conjf(plain[k]);
    cf32 *correlations = plain;
    transform_inverse(fft, product, window->scratch, correlations);

    const number_range near = range_overlap(window->lags, (number_range){lag - half, lag + half});
    int64_t best = lag;
    for (int64_t each = near.first; each < near.end; each++)
        if (power_of(correlations[(each - lag) & (fft->size - 1)]) >
            power_of(correlations[(best - lag) & (fft->size - 1)]))
            best = each;
    return (uint64_t)best;
}

double coarse_reach(const bank_plan *plan) {
    return fmin(fmax(grid_step(&plan->grid), 1.0 / plan->length), (double)MAX_LOBES / plan->length);
}

fit_point coarse_estimate(const peak_window *window) {
    const bank_plan *plan = &window->bank->plan;
    const double reach = coarse_reach(plan), stride = 0.25 / plan->length;
    const uint64_t longest = (uint64_t)(1 / (reach * BLOCKS_PER_LOBE));
    pass terms = {(uint32_t)max_u64(1, power_of_two_from(longest + 1) / 2)};
    terms.blocks = (uint32_t)divide_up(plan->length, terms.block);
    const double delay = measure(&terms, window), start = scan(&terms, reach, stride);
    return (fit_point){delay,
                       window_frequency(window) + climb(&terms, start, fmax(start - stride, -reach),
                                                        fmin(start + stride, reach))};
}
