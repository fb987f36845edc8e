/* Newton's method on the logarithm of the score. The reference is delayed by a phase ramp across
 * its spectrum, which gives its first two derivatives exactly too. The windows stay where they are,
 * so no sample is read that the search has not whitened. */
#include "peaks/fit/fit.h"

enum { MOST_PASSES = 5, EXTENSION = 16 };
enum { FLOAT_SUM = 4096 }; /* floats keep their digits over so many samples */

/* A step this small, in samples and in what it adds to ln(score), is taken without measuring. */
#define SMALL_STEP 0.15
#define SMALL_GAIN 0.01

/* With this many independent samples, a reference's ends move its delay by under 0.001. */
#define ENDS_ARE_FEW 200

#define LONGEST_STEP 0.5 /* in samples, and in sample_rate / 2L */

/* Leaves the spectrum of the delayed reference in the scratch's RAMP. */
PORTABLE static void start_ramp(const peak_window *window, const cf32 *spectrum, double delay) {
    const size_t size = window->size, negative = window->reference->first_negative;
    const double step = -delay / (double)size;
    cf32 *ramp = window_scratch(window, RAMP);
    mix(spectrum, negative, step, ramp);
    mix_scaled(spectrum + negative, size - negative, step,
               cexp(2 * M_PI * I * step * ((double)negative - (double)size)), ramp + negative);
}

/* By the delay, for `count` bins that begin at the frequency of bin `first`. */
PORTABLE VECTORISED static void differentiate(cf32 *bins, int32_t first, int32_t count,
                                              float radians) {
    float *parts = (float *)bins;
    FOR_EACH(k, count) {
        const size_t re = 2 * (size_t)k, im = re + 1;
        const float turn = radians * (float)(first + k), real = parts[re];
        parts[re] = parts[im] * turn;
        parts[im] = real * -turn;
    }
}

PORTABLE static void differentiate_ramp(const peak_window *window) {
    const int32_t size = (int32_t)window->size;
    const int32_t negative = (int32_t)window->reference->first_negative;
    cf32 *ramp = window_scratch(window, RAMP);
    differentiate(ramp, 0, negative, (float)(2 * M_PI / size));
    differentiate(ramp + negative, negative - size, size - negative, (float)(2 * M_PI / size));
}

PORTABLE static void ramp_to_samples(const peak_window *window, double frequency, size_t count,
                                     cf32 *out) {
    cf32 *delayed = window_scratch(window, SPECTRUM);
    transform_inverse(window->fft, window_scratch(window, RAMP), window_scratch(window, SPARE),
                      delayed);
    mix(delayed, count, frequency, out);
}

PORTABLE const cf32 *fit_arrival(const peak_window *window, const cf32 *spectrum, fit_point at,
                                 size_t pad) {
    cf32 *out = window_scratch(window, SPARE);
    start_ramp(window, spectrum, at.delay + (double)pad);
    ramp_to_samples(window, at.frequency, window->length + 2 * pad, out);
    return out;
}

/* A quantity and its derivatives, by the delay d and by the frequency f, in cycles over a window.
 */
typedef struct {
    cf64 value, d, f, dd, df, ff;
} expansion;

/* `filters` are the reference and its two derivatives. Time runs from -1/2 to 1/2. */
PORTABLE VECTORISED static void correlate(const cf32 *samples, const cf32 *filters, int32_t length,
                                          int32_t first, int32_t count, expansion *sums) {
    const float *x = (const float *)(samples + first), *m0 = (const float *)(filters + first);
    const float *m1 = m0 + 2L * length, *m2 = m1 + 2L * length, each = 1 / (float)length;
    float r0 = 0, i0 = 0, r1 = 0, i1 = 0, r2 = 0, i2 = 0;
    float tr0 = 0, ti0 = 0, tr1 = 0, ti1 = 0, ttr = 0, tti = 0;
#pragma omp simd reduction(+ : r0, i0, r1, i1, r2, i2, tr0, ti0, tr1, ti1, ttr, tti)
    FOR_EACH(k, count) {
        const size_t re = 2 * (size_t)k, im = re + 1;
        const float t = (float)(first + k) * each - 0.5F;
        const float a = x[re] * m0[re] + x[im] * m0[im], b = x[im] * m0[re] - x[re] * m0[im];
        const float c = x[re] * m1[re] + x[im] * m1[im], d = x[im] * m1[re] - x[re] * m1[im];
        r0 += a, i0 += b, tr0 += t * a, ti0 += t * b, ttr += t * t * a, tti += t * t * b;
        r1 += c, i1 += d, tr1 += t * c, ti1 += t * d;
        r2 += x[re] * m2[re] + x[im] * m2[im], i2 += x[im] * m2[re] - x[re] * m2[im];
    }
    ADD_UP(r0, i0, r1, i1, r2, i2, tr0, ti0, tr1, ti1, ttr, tti);
    const cf64 turn = -2 * M_PI * I;
    sums->value += CMPLX(r0, i0);
    sums->d += CMPLX(r1, i1);
    sums->dd += CMPLX(r2, i2);
    sums->f += turn * CMPLX(tr0, ti0);
    sums->df += turn * CMPLX(tr1, ti1);
    sums->ff += turn * turn * CMPLX(ttr, tti);
}

PORTABLE static expansion correlate_window(const cf32 *samples, const cf32 *filters,
                                           size_t length) {
    expansion c = {0};
    for (size_t first = 0; first < length; first += FLOAT_SUM)
        correlate(samples, filters, (int32_t)length, (int32_t)first,
                  (int32_t)min_u64(FLOAT_SUM, length - first), &c);
    return c;
}

PORTABLE static void add_power(expansion *sum, const expansion *c, double weight) {
    const cf64 twice = 2 * weight * conj(c->value);
    sum->value += weight * creal(c->value * conj(c->value));
    sum->d += creal(twice * c->d);
    sum->f += creal(twice * c->f);
    sum->dd += creal(twice * c->dd + 2 * weight * conj(c->d) * c->d);
    sum->df += creal(twice * c->df + 2 * weight * conj(c->d) * c->f);
    sum->ff += creal(twice * c->ff + 2 * weight * conj(c->f) * c->f);
}

PORTABLE static expansion logarithm_of(const expansion *x) {
    const cf64 over = x->value != 0 ? 1 / x->value : 0, d = x->d * over, f = x->f * over;
    return (expansion){0, d, f, x->dd * over - d * d, x->df * over - d * f, x->ff * over - f * f};
}

/* Makes the filters, and returns the logarithm of the first one's energy, which depends on the
 * delay because the window truncates it. */
PORTABLE static expansion make_filters(const peak_window *window, const cf32 *spectrum,
                                       signal_fit *fit) {
    const size_t length = window->length;
    cf32 *m0 = window_scratch(window, FILTERS), *m1 = m0 + length, *m2 = m1 + length;
    start_ramp(window, spectrum, fit->at.delay);
    for (cf32 *each = m0; each <= m2; each += length) {
        if (each > m0)
            differentiate_ramp(window);
        ramp_to_samples(window, fit->at.frequency, length, each);
    }
    const cf64 slope = correlation_of(m1, m0, length);
    expansion energy = {energy_of(m0, length) + 1e-30, 2 * creal(slope)};
    energy.dd = 2 * (energy_of(m1, length) + creal(correlation_of(m2, m0, length)));
    fit->carrier = -cimag(slope) / creal(energy.value) / (2 * M_PI);
    vector_scale(m0, 3 * length, (float)(1 / sqrt(creal(energy.value))));
    return logarithm_of(&energy);
}

typedef struct {
    signal_fit fit;
    expansion merit; /* the log-likelihood, over its slope by ln(score) */
    expansion first; /* the logarithm of the first period's correlation */
    double likelihood;
} trial;

/* A chirp's delay and frequency are coupled, and noise alone would slide the fit along that ridge.
 * So the delay has a Gaussian prior of one sample about the candidate's lag. */
PORTABLE static trial measure(const peak_window *window, const cf32 *spectrum, fit_point at,
                              cf32 *correlations) {
    const bank_plan *plan = window->plan;
    trial made = {{at}};
    const expansion filter = make_filters(window, spectrum, &made.fit);
    expansion score = {0};
    for (uint32_t period = 0; period < plan->periods; period++) {
        const cf32 *samples = window_read(window, period, window_scratch(window, SPARE));
        const expansion c = correlate_window(samples, fit_filter(window), plan->length);
        const double energy = energy_of(samples, plan->length);
        add_power(&score, &c, energy > 0 ? 1 / (energy * plan->periods) : 0);
        made.fit.power += creal(c.value * conj(c.value)) / plan->periods;
        ONCE if (correlations) correlations[period] = (cf32)c.value;
        if (period == 0) {
            made.fit.phase = carg(c.value);
            made.first = logarithm_of(&c);
        }
    }
    made.fit.score = isfinite(creal(score.value)) ? fmin(creal(score.value), 1) : 0;
    const double samples = (double)plan->length * plan->periods, rest = 1 - made.fit.score + 1e-6;
    const double prior = rest / (samples * made.fit.score + 1e-30);
    made.likelihood = -samples * log(rest) - at.delay * at.delay / 2;
    made.merit = logarithm_of(&score);
    made.merit.d -= filter.d + prior * at.delay;
    made.merit.dd -= filter.dd + prior;
    return made;
}

PORTABLE static double within(double value, double least, double most) {
    return fmin(fmax(value, least), most);
}

PORTABLE double fit_limit_delay(const peak_window *window, double delay) {
    const double furthest = fit_range(window->length), lag = (double)window->lag;
    return within(delay, fmax(-furthest, (double)window->lags.first - lag - 0.5),
                  fmin(furthest, (double)window->lags.end - lag - 0.5));
}

/* To the top of a parabola, or uphill if it has none. */
PORTABLE static double step_up(double slope, double curvature, double longest) {
    return slope == 0 ? 0 : slope / fmax(-curvature, fabs(slope) / longest);
}

/* The frequency, in cycles over a window, follows the delay along the ridge between them. */
PORTABLE static fit_point newton_step(const peak_window *window, const trial *from, double reach) {
    const bank_plan *plan = window->plan;
    const expansion *merit = &from->merit;
    const double coupling =
        reach > 0 && creal(merit->ff) < 0 ? creal(merit->df) / creal(merit->ff) : 0;
    const double wanted = step_up(creal(merit->d - coupling * merit->f),
                                  creal(merit->dd - coupling * merit->df), LONGEST_STEP);
    const double delay = fit_limit_delay(window, from->fit.at.delay + wanted) - from->fit.at.delay;
    const double moved = (from->fit.at.frequency - window_frequency(window)) * plan->length;
    const double turns =
        step_up(creal(merit->f), creal(merit->ff), LONGEST_STEP / 2) - coupling * delay;
    return (fit_point){delay, within(moved + turns, -reach, reach) - moved};
}

PORTABLE static cf64 change_over(const expansion *x, fit_point step) {
    const double d = step.delay, f = step.frequency;
    return x->d * d + x->f * f + x->dd * d * d / 2 + x->df * d * f + x->ff * f * f / 2;
}

/* A reference that is cut from a longer signal has edges that the signal lacks, and they would bias
 * the delay towards a whole sample. So extend it by first-order linear prediction. */
PORTABLE static const cf32 *extend(const peak_window *window, const cf32 *plain) {
    const size_t size = window->size, length = window->length;
    const size_t count = min_u64(EXTENSION, (size - length) / 2);
    const cf32 next = window->reference->next;
    if ((double)length * (1 - cabsf(next)) > ENDS_ARE_FEW)
        return plain;
    cf32 *samples = window_scratch(window, SPARE);
    window_waveform(window, samples);
    vector_clear(samples + length, size - length);
    ONCE for (size_t k = 0; k < count; k++) {
        const cf32 step = next * (1 - (float)(k * k) / (float)(count * count));
        samples[length + k] = samples[length + k - 1] * step;
        samples[size - 1 - k] = samples[(size - k) & (size - 1)] * conjf(step);
    }
    transform_run(window->fft, samples, size, window_scratch(window, EXTENDED));
    return window_scratch(window, EXTENDED);
}

/* Only its ends show the delay of a tone, or of one chirp whose frequency is unknown. */
PORTABLE static bool is_timed_by_its_ends(const peak_window *window) {
    const size_t length = window->length;
    const cf32 *filter = fit_filter(window);
    const expansion itself = correlate_window(filter, filter, length), own = logarithm_of(&itself);
    const double df = creal(own.df), ff = fmin(creal(own.ff), -1e-9);
    const double curvature =
        energy_of(filter + length, length) - cimag(own.d) * cimag(own.d) + df * df / ff;
    return curvature < power_of(filter[0]) + power_of(filter[length - 1]);
}

PORTABLE signal_fit fit_signal(const peak_window *window, const whitened_reference *wanted,
                               fit_point from, double reach, cf32 *correlations) {
    const cf32 *spectrum = extend(window, wanted->plain);
    trial best = measure(window, spectrum, from, correlations);
    if (spectrum != wanted->plain && is_timed_by_its_ends(window))
        best = measure(window, spectrum = wanted->plain, from, correlations);
    for (int passes = 1; best.fit.score > 0; passes++) {
        const fit_point step = newton_step(window, &best, reach * window->length);
        const fit_point next = {best.fit.at.delay + step.delay,
                                best.fit.at.frequency + step.frequency / window->length};
        const double gain = creal(change_over(&best.merit, step));
        if (fabs(gain) < SMALL_GAIN && fabs(step.delay) < SMALL_STEP) {
            best.fit.at = next;
            best.fit.score = fmin(best.fit.score * exp(gain), 1);
            best.fit.power *= exp(gain);
            best.fit.phase += cimag(change_over(&best.first, step)) - M_PI * step.frequency;
            break;
        }
        if (passes == MOST_PASSES)
            break;
        trial tried = measure(window, spectrum, next, correlations);
        if (!(tried.likelihood > best.likelihood)) {
            const fit_point back = {best.fit.at.delay + step.delay / 4,
                                    (3 * best.fit.at.frequency + next.frequency) / 4};
            tried = measure(window, spectrum, back, correlations);
        }
        best = tried;
    }
    return best.fit;
}

PORTABLE uint64_t fit_nearest_lag(const peak_window *window, const signal_fit *fit) {
    const int64_t nearest = (int64_t)window->lag + llround(fit->at.delay);
    return nearest < window->lags.first
               ? (uint64_t)window->lags.first
               : min_u64((uint64_t)nearest, (uint64_t)window->lags.end - 1);
}
