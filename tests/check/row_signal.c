#include "tests/check/row_signal.h"

#include <string.h>

#include "plugin/bank/bands.h"
#include "plugin/bank/blanking.h"
#include "plugin/bank/stride_losses.h"
#include "tests/check/check.h"
#include "tests/check/plain.h"

static void allow_whitening(bank_plan *plan, const backend_host *host) {
    const size_t size = bands_transform_size(plan->length);
    transform fft;
    if (!transform_create(&fft, host, (uint32_t)size) ||
        bands_plan(plan, ANY_REACH, (real_channels){0}, &fft,
                   check_take(BAND_TRANSFORMS * size, sizeof(cf32))) < 0 ||
        blanking_plan(plan, (real_channels){0}) < 0)
        check_fail("out of memory");
    transform_destroy(&fft);
    plan->whitening.at_once = plan->length % 2; /* or when the first job comes */
}

static void allow_screening(bank_plan *plan, const search_row *row, const backend_host *host) {
    const size_t size = bands_transform_size(plan->length);
    screen_plan *made = check_take(1, sizeof *made);
    transform fft;
    if (!transform_create(&fft, host, (uint32_t)size))
        check_fail("out of memory");
    stride_losses_of(plan, &fft, check_take(STRIDE_LOSS_TRANSFORMS * size, sizeof(cf32)), made);
    transform_destroy(&fft);
    made->statistic = row->statistic + row->fixed_threshold * (float)(plan->length * plan->periods);
    plan->screen = made;
}

bank_plan row_plan(const search_row *row, const backend_host *host, uint32_t length) {
    float complex *waveforms = check_take((size_t)row->references * length, sizeof *waveforms);
    double turns = 0;
    for (size_t i = 0; i < (size_t)row->references * length; i++) {
        turns += check_random() * (row->band > 0 ? row->band : 1);
        waveforms[i] = (float complex)(plain_phasor(turns) / sqrt(length));
    }
    const uint64_t denominator =
        row->denominator ? row->denominator : 2 * max_u64(row->fft_size, 1024);
    const frequency_grid grid = {.lowest = check_random() / 8 - 0.2,
                                 .numerator = denominator / 2 / max_u64(length, row->bins) | 1,
                                 .denominator = denominator,
                                 .count = row->bins};
    bank_plan plan = {.length = length,
                      .references = row->references,
                      .channels = row->channels,
                      .frame = row->frame,
                      .waveforms = (const float *)waveforms,
                      .grid = grid,
                      .periods = row->periods,
                      .period_samples = row->period_samples,
                      .code_dopplers = row->code_dopplers,
                      .best = row->best,
                      .fft_size = row->fft_size};
    if (row->statistic > 0)
        allow_whitening(&plan, host);
    if (row->blanker.cell > 0)
        plan.whitening.blanker = row->blanker;
    if (row->clicks && plan.whitening.blanker.cell == 0)
        check_fail("the blanker is off");
    if (row->screened)
        allow_screening(&plan, row, host);
    return plan;
}

/* Noise with a burst in it, then a silence, and in a float format a few values that are not finite.
 * A silence as long as a long reference would leave few lags to check. */
static double complex draw_sample(const search_row *row, const bank_plan *plan, size_t count,
                                  size_t n) {
    const size_t length = plan->length, lags = count - length;
    const size_t in_burst = n - lags / 5, in_silence = n - lags * 3 / 5;
    if (row->statistic == 0 && in_silence < min_u64(length + 2ULL * plan->frame, lags / 4))
        return 0;
    if (format_is_float(row->format) && !row->finite && check_random() > 0.996)
        return n % 2 ? NAN : INFINITY;
    const double complex noise = 0.25 * check_random_complex();
    if (in_burst >= length)
        return noise;
    const double turns = grid_frequency(&plan->grid, plan->grid.count - 1) * (double)in_burst;
    return noise + 0.5 * sqrt((double)length) * plain_phasor(turns) *
                       ((const float complex *)plan->waveforms)[in_burst];
}

/* Bursts about the threshold, at any frequency of the grid, and again in each period. */
static void add_weak_bursts(const search_row *row, const bank_plan *plan, size_t count,
                            double complex *x) {
    enum { BURSTS = 24 };
    const double statistic = plan->screen->statistic / (double)plan->periods,
                 noise = 0.25 * sqrt(2.0 / 3);
    const size_t reach = (size_t)(plan->period_samples * (plan->periods - 1)) + plan->length + 1;
    for (size_t i = 0; i < BURSTS; i++) {
        const size_t first = (size_t)(fabs(check_random()) * (double)(count - reach));
        const double frequency = grid_frequency(&plan->grid, (uint32_t)(i * 7 % row->bins));
        const double amplitude = noise * sqrt(statistic) * (1.15 + 0.2 * check_random());
        const float complex *waveform =
            (const float complex *)plan->waveforms + i % row->references * plan->length;
        for (uint32_t period = 0; period < plan->periods; period++)
            for (size_t k = 0; k < plan->length; k++)
                x[first + (size_t)(period * plan->period_samples) + k] +=
                    amplitude * waveform[k] * plain_phasor(frequency * (double)k);
    }
}

/* DC, and a tone on the grid that stops early, so that the last blocks are not attenuated. On a
 * busy channel, the first reference modulates it. */
static double complex interference(const search_row *row, const bank_plan *plan, size_t n) {
    const double tone = row->statistic > 0 && n < 9ULL * plan->whitening.bins ? 0.2 : 0;
    const double complex code =
        sqrt(plan->length) * ((const cf32 *)plan->waveforms)[n % plan->length];
    return tone * plain_phasor(plan->grid.lowest * (double)n) * (row->busy ? 3 * code : 1) +
           (row->remove_dc ? 0.04 - 0.03 * I : 0);
}

/* Turns the signal down, so that an integer format has room for the clicks. They are 5 to 30 dB
 * over the noise, and 1 to 300 samples long. Some stand on a plateau of 16 dB. */
static double complex with_clicks(double complex sample, size_t n) {
    const size_t number = n / 701, into = n % 701, length = number % 7 == 3 ? 300 : 1 + number % 40;
    const double amplitude = into < length ? pow(2, -(double)(number % 5)) : 0;
    const double plateau = number % 7 == 5 && into > 300 ? 0.16 : 0;
    return sample / 10 + (0.7 * amplitude + plateau) * check_random_complex() +
           (into == 500 ? 0.6 : 0);
}

row_signal row_signal_make(const search_row *row, const bank_plan *plan, size_t count,
                           size_t longest) {
    const size_t channels = row->channels;
    row_signal made = {count, check_take(count * channels, format_bytes(row->format)),
                       check_take(count * channels, sizeof *made.x)};
    for (size_t channel = 0; channel < channels; channel++) {
        double complex *x = made.x + channel * count, mean = 0;
        double window = 0;
        memset(x, 0, count * sizeof *x);
        if (row->screened)
            add_weak_bursts(row, plan, count, x);
        for (size_t n = 0; n < count; n++) {
            size_t bad = 0;
            x[n] += draw_sample(row, plan, count, n);
            x[n] += interference(row, plan, n);
            plain_store(made.raw, row->format, n * channels + channel,
                        row->clicks ? with_clicks(x[n], n) : x[n]);
            x[n] = plain_load(made.raw, row->format, n * channels + channel, &bad);
            x[n] = row->swap_iq ? I * conj(x[n]) : x[n];
            if (row->remove_dc && bad == 0) {
                mean += (x[n] - mean) / (double)min_u64(n + 1, ROW_DC_SAMPLES);
                x[n] -= mean;
            }
            window += plain_energy(x + n, 1) - (n < longest ? 0 : plain_energy(x + n - longest, 1));
            made.loudest = fmax(made.loudest, window);
        }
    }
    return made;
}
