#include "plugin/fit/residual.h"

#include <string.h>

#include "host_dsp/math/energy.h"
#include "host_dsp/math/mixer.h"

/* A dwell's noise is taken from one period, or from two of a reference that is short. */
enum { ENOUGH_SAMPLES = 4000 };

/* For circular noise, the squared improper share is exponential, with a mean of 2 over the degrees
 * of freedom. It passes this many means once in 400. */
#define SURELY_IMPROPER 6

/* Adds share * (gains - 1) to the transform's bins, shifted down by `frequency`. */
static void add_gains(const float *gains, uint32_t bins, double frequency, float share, size_t size,
                      float *sums) {
    const size_t points = max_u64(size, bins), each = points / size, between = points / bins;
    const size_t shift = (size_t)llround(frequency * (double)points) - each / 2;
    const int size_bits = log2_of(each), bin_bits = log2_of(between);
    for (size_t k = 0; k < points; k++) {
        const size_t point = k + shift, bin = point >> bin_bits;
        const float below = gains[bin & (bins - 1)], above = gains[(bin + 1) & (bins - 1)];
        const float past = (float)(point & (between - 1)) / (float)between;
        sums[k >> size_bits] += share / (float)each * (below + past * (above - below) - 1);
    }
}

/* The mean of the gains under the peak's windows. Jobs overlap, and so do their whitened blocks. */
static void mean_gains(const peak_window *window, float *gains) {
    const bank_plan *plan = &window->bank->plan;
    const number_range all = window_indices(window, 0, plan->periods - 1);
    for (size_t k = 0; k < window->bank->fft.size; k++)
        gains[k] = 1;
    number_range left = all;
    for (const whitened_block *each = NULL;
         (each = whitened_blocks_next(window->whitened, each, window_channel(window), left));) {
        const number_range both = range_overlap(each->indices, left);
        add_gains(each->gains, plan->whitening.bins, window_frequency(window),
                  (float)range_count(both) / (float)range_count(all), window->bank->fft.size,
                  gains);
        left.first = both.end;
    }
}

whitened_reference residual_prepare(const peak_window *window) {
    const bank *of = window->bank;
    const size_t size = of->fft.size;
    cf32 *plain = window_scratch(window, PLAIN), *whitened = window_scratch(window, WHITENED);
    memcpy(window->scratch, bank_waveform(of, window->row), of->plan.length * sizeof(cf32));
    transform_run(&of->fft, window->scratch, of->plan.length, plain);
    whitened_reference made = {plain, plain, 1};
    if (!window_is_whitened(window, window_indices(window, 0, of->plan.periods - 1)))
        return made;
    float *gains = (float *)window->scratch;
    mean_gains(window, gains);
    for (size_t k = 0; k < size; k++)
        whitened[k] = plain[k] * gains[k];
    made.whitened = whitened;
    made.kept = fmax(creal(correlation_of(whitened, plain, size)) / (double)size, 1e-12);
    return made;
}

/* Sums over the bins, of the residual y through the filter, and of the signal s through it. */
typedef struct {
    float yy, yyyy, ss;
    float paired; /* |sum of y(k) y(-k)|, which is |sum of the outputs' squares| */
} filter_sums;

VECTORISED static filter_sums pass_residual(cf32 *restrict spectrum, const cf32 *signal,
                                            cf32 amplitude, const cf32 *filter, size_t size) {
    float yy = 0, yyyy = 0, ss = 0, real = 0, imaginary = 0;
    float *y = (float *)spectrum;
    const float *s = (const float *)signal, *h = (const float *)filter;
    const float along = crealf(amplitude), across = cimagf(amplitude);
#pragma omp simd reduction(+ : yy, yyyy, ss)
    for (size_t k = 0; k < size; k++) {
        const size_t re = 2 * k, im = re + 1;
        const float a = y[re] - along * s[re] + across * s[im];
        const float b = y[im] - along * s[im] - across * s[re];
        const float gain = h[re] * h[re] + h[im] * h[im], power = (a * a + b * b) * gain;
        y[re] = a * h[re] + b * h[im];
        y[im] = b * h[re] - a * h[im];
        yy += power;
        yyyy += power * power;
        ss += (s[re] * s[re] + s[im] * s[im]) * gain;
    }
    for (size_t k = 1; k < size / 2; k++) {
        real += crealf(spectrum[k] * spectrum[size - k]);
        imaginary += cimagf(spectrum[k] * spectrum[size - k]);
    }
    const cf32 unpaired = spectrum[0] * spectrum[0] + spectrum[size / 2] * spectrum[size / 2];
    return (filter_sums){yy, yyyy, ss, cabsf(2 * CMPLXF(real, imaginary) + unpaired)};
}

/* Leaves a period's spectrum, shifted down by `frequency`, in the scratch. It has unit energy, so
 * that fourth powers fit a float. Returns the energy that it had, or 0. */
static double take_spectrum(const peak_window *window, uint32_t period, double frequency) {
    const size_t length = window->bank->plan.length;
    cf32 *spare = window->scratch, *spectrum = window_scratch(window, SPECTRUM);
    const cf32 *samples = window_read(window, period, spectrum);
    const double energy = energy_of(samples, length);
    if (!(energy > 1e-60))
        return 0;
    mix(samples, length, -frequency, spare);
    vector_scale(spare, length, (float)(1 / sqrt(energy)));
    transform_run(&window->bank->fft, spare, length, spectrum);
    return energy;
}

double residual_agreement(const peak_window *window, const whitened_reference *wanted,
                          double frequency) {
    const size_t size = window->bank->fft.size;
    cf32 *spectrum = window_scratch(window, SPECTRUM);
    double statistic = 0;
    for (uint32_t period = 0; period < window->bank->plan.periods; period++) {
        if (take_spectrum(window, period, frequency) == 0)
            continue;
        float typical = 1e-30F;
        for (size_t k = 0; k < size; k++)
            typical += sqrtf(power_of(spectrum[k] * wanted->plain[k])) / (float)size;
        for (size_t k = 0; k < size; k++)
            spectrum[k] /= fmaxf(sqrtf(power_of(spectrum[k] * wanted->plain[k])), typical);
        const double agreeing = cabs(correlation_of(spectrum, wanted->plain, size));
        const filter_sums sums = pass_residual(spectrum, wanted->plain, 0, wanted->plain, size);
        const double expected = sums.yy + sums.paired; /* on the noise's major axis */
        statistic +=
            agreeing * agreeing * window->bank->plan.length / (double)size / (expected + 1e-30);
    }
    return statistic;
}

residual_noise residual_of(const peak_window *window, const whitened_reference *wanted,
                           double frequency, double fraction) {
    const size_t size = window->bank->fft.size, length = window->bank->plan.length;
    const uint32_t periods =
        (uint32_t)min_u64(window->bank->plan.periods, length < ENOUGH_SAMPLES ? 2 : 1);
    cf32 *spare = window->scratch, *spectrum = window_scratch(window, SPECTRUM);
    double power = 0, paired = 0, freedom = 0;
    for (uint32_t period = 0; period < periods; period++) {
        const double energy = take_spectrum(window, period, frequency);
        if (energy == 0)
            continue;
        mix(wanted->whitened, size, -fraction / (double)size, spare);
        vector_scale(spare + size / 2, size / 2, (cf32)cexp(2 * M_PI * I * fraction));
        const double signal = energy_of(spare, size);
        const filter_sums sums =
            pass_residual(spectrum, spare, (cf32)(correlation_of(spectrum, spare, size) / signal),
                          wanted->plain, size);
        /* Cancelling the signal removes one of the band's degrees of freedom. */
        const double lags = fmax((double)length - sums.ss / signal, (double)length / 2);
        power += energy * sums.yy / (double)size / lags / periods;
        paired += energy * sums.paired / (double)size / lags / periods;
        /* A bin's power is exponential: its square is twice its variance. Padding repeats bins. */
        freedom += 2.0 * sums.yy * sums.yy / (sums.yyyy + 1e-30) * (double)length / (double)size;
    }
    const double improper = power > 0 ? fmin(paired / power, 1) : 0;
    const double by_chance = sqrt(2 * SURELY_IMPROPER / (freedom + 1e-9));
    const bool real = format_is_real(window->rings->input.format);
    return (residual_noise){power, improper > fmin(by_chance, real ? 0.8 : 1) ? improper : 0,
                            freedom};
}
