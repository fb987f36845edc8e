/* The rows for host_dsp/math. Each runs at sizes that leave every vector width a remainder. */
#include <string.h>

#include "host_dsp/fft/transform.h"
#include "host_dsp/fft/weights.h"
#include "host_dsp/math/energy.h"
#include "host_dsp/math/mixer.h"
#include "host_dsp/math/samples.h"
#include "tests/check/check.h"
#include "tests/check/plain.h"

#define ROUNDING 0x1p-24 /* of one operation in float32 */

typedef struct {
    const char *name;
    void (*check)(size_t count, sample_format format);
    sample_format format;
} loop_row;

/* The same values in both precisions. The floats are not aligned for any vector. */
typedef struct {
    cf32 *tuned;
    double complex *plain;
} operand;

static operand draw(size_t count) {
    const operand made = {(cf32 *)check_take(count + 1, sizeof(cf32)) + 1,
                          check_take(count, sizeof(double complex))};
    for (size_t k = 0; k < count; k++)
        made.plain[k] = made.tuned[k] = (cf32)check_random_complex();
    return made;
}

static void expect(double complex got, double complex exact, double allowed, size_t i,
                   size_t count) {
    if (!check_within(cabs(got - exact), allowed))
        check_fail("value %zu at size %zu is %.9g%+.9gj, not %.9g%+.9gj", i, count, creal(got),
                   cimag(got), creal(exact), cimag(exact));
}

static void check_energy(size_t count, sample_format unused) {
    (void)unused;
    const operand x = draw(count);
    double got = 0, exact = 0;
    TIMED(TUNED, got = energy_of(x.tuned, count));
    TIMED(PLAIN, exact = plain_energy(x.plain, count));
    expect(got, exact, 1e-12 * exact, 0, count);
}

/* A perfect match is the hardest, as its sum grows fastest. It is to keep six digits. */
static void check_correlation(size_t count, sample_format unused) {
    (void)unused;
    const operand x = draw(count), others[] = {x, draw(count)};
    for (size_t i = 0; i < 2; i++) {
        double complex got = 0, exact = 0;
        TIMED(TUNED, got = correlation_of(x.tuned, others[i].tuned, count));
        TIMED(PLAIN, exact = plain_correlation(x.plain, others[i].plain, count));
        expect(got, exact, 2e-6 * (double)count, i, count);
    }
}

/* A quiet window must keep its digits after one 60 dB louder, and a silent one have weight 0. */
static void check_weights(size_t count, sample_format unused) {
    (void)unused;
    const size_t length = min_u64(divide_up(count, 5), 77), lags = count - length + 1;
    const operand x = draw(count);
    for (size_t k = 0; k < count / 2; k++)
        x.plain[k] = x.tuned[k] *= k < length ? 1024 : k < count / 4 ? 1 : 0;
    double *scratch = check_take(count + ENERGY_SCRATCH_EXTRA, sizeof *scratch);
    double *energies = check_take(lags, sizeof *energies);
    float *weights = check_take(lags, sizeof *weights);
    TIMED(TUNED, energy_weights(x.tuned, count, length, lags, 0.25F, scratch, weights));
    TIMED(PLAIN, for (size_t n = 0; n < lags; n++) energies[n] = plain_energy(x.plain + n, length));
    const double sum_rounding = 0x1p-48 * plain_energy(x.plain, count);
    for (size_t n = 0; n < lags; n++) {
        const double exact = energies[n] > 0 ? 0.25 / energies[n] : 0;
        expect(weights[n], exact, exact * (4 * ROUNDING + 4 * sum_rounding * exact), n, count);
    }
}

/* On each width of vector. A sample's power is rounded to a float. */
static void check_running_energy(size_t count, sample_format unused) {
    (void)unused;
    const operand x = draw(count);
    double *energies = check_take(count, sizeof *energies);
    for (uint32_t lanes = lane_fft_passes(16)->lanes; lanes >= 4; lanes /= 2) {
        memset(energies, 0, count * sizeof *energies);
        TIMED(TUNED, lane_fft_passes(lanes)->running_energy(x.tuned, count, energies));
        double exact = 0;
        for (size_t n = 0; n < count; n++) {
            exact += plain_energy(x.plain + n, 1);
            expect(energies[n], exact, 2 * ROUNDING * exact, n, count);
        }
    }
}

static void check_mix(size_t count, sample_format unused) {
    (void)unused;
    const operand x = draw(count);
    const double frequency = check_random() / 2;
    cf32 *out = check_take(count, sizeof *out);
    TIMED(TUNED, mix(x.tuned, count, frequency, out));
    TIMED(PLAIN, for (size_t k = 0; k < count; k++) x.plain[k] *= plain_phasor(frequency * k));
    for (size_t k = 0; k < count; k++)
        expect(out[k], x.plain[k], 8 * ROUNDING * cabs(x.plain[k]), k, count);
}

static split_complex split_complex_copy(const cf32 *values, size_t count, size_t size) {
    const split_complex made = {(float *)check_take(size + 1, sizeof(float)) + 1,
                                check_take(size, sizeof(float))};
    for (size_t k = 0; k < size; k++) {
        made.real[k] = k < count ? crealf(values[k]) : 0;
        made.imaginary[k] = k < count ? cimagf(values[k]) : 0;
    }
    return made;
}

/* Up to 64 of the bins, spread over them all: of a product, and of samples with and without a
 * window. */
static void check_transform_by(const transform *fft, size_t count) {
    const size_t size = fft->size;
    const operand x = draw(count), y = draw(count);
    const split_complex a = split_complex_copy(x.tuned, count, size),
                        b = split_complex_copy(y.tuned, count, size),
                        apart = split_complex_copy(NULL, 0, size);
    cf32 *in = check_take(size, sizeof *in), *out = check_take(size, sizeof *out),
         *spare = check_take(2 * size, sizeof *spare), *back = check_take(size, sizeof *back);
    float *products = check_take(size, sizeof(float)), *windowed = check_take(size, sizeof(float));
    memcpy(memset(in, 0, size * sizeof *in), x.tuned, count * sizeof *in);
    TIMED(TUNED, transform_product(fft, a, b, spare, products));
    transform_windowed(fft, in, b.real, spare, windowed);
    transform_split_complex(fft, in, spare, apart);
    transform_inverse(fft, in, spare, back);
    transform_run(fft, in, count, out);
    const double allowed = 32 * ROUNDING * sqrt((double)count);
    for (size_t bin = 0; bin < size; bin += size / (count > 5000 ? 4 : 64) + 1) {
        double complex plain = 0, product = 0, under_window = 0;
        TIMED(
            PLAIN, for (size_t k = 0; k < count; k++) {
                const double complex term =
                    x.plain[k] * plain_phasor(-(double)(bin * k) / (double)size);
                plain += term;
                product += term * conj(y.plain[k]);
                under_window += term * creal(y.plain[k]);
            });
        expect(out[bin], plain, allowed, bin, count);
        expect(back[(size - bin) % size] * (float)size, plain, allowed, bin, count);
        expect(CMPLXF(apart.real[bin], apart.imaginary[bin]), plain, allowed, bin, count);
        expect(sqrtf(products[bin]), cabs(product), allowed, bin, count);
        expect(sqrtf(windowed[bin]), cabs(under_window), allowed, bin, count);
    }
}

/* On each width of vector that the processor has. */
static void check_transform(size_t count, sample_format unused) {
    (void)unused;
    const backend_host host = {0};
    transform fft;
    if (!transform_create(&fft, &host, (uint32_t)power_of_two_from(count + 1)))
        check_fail("out of memory");
    check_transform_by(&fft, count);
    for (uint32_t lanes = fft.lanes ? fft.lanes->passes->lanes / 2 : 0; lanes >= 4; lanes /= 2) {
        lane_fft_give_back(fft.lanes);
        fft.lanes = lane_fft_take(fft.size, lane_fft_passes(lanes));
        check_transform_by(&fft, count);
    }
    transform_destroy(&fft);
}

/* A run of bins through 0, and others spread over the rest. No other bin may be written. */
static void check_pruned_by(const lane_fft *fft, size_t size) {
    enum { RUN = 24, SPREAD = 16 };
    const operand x = draw(size);
    bool *marks = memset(check_take(size, sizeof *marks), 0, size * sizeof *marks);
    for (size_t i = 0; i < RUN + SPREAD; i++)
        marks[i < RUN ? (i - RUN / 2) & (size - 1) : (i - RUN + 1) * (size / (SPREAD + 1))] = true;
    pruned_bin wanted[RUN + SPREAD];
    lane_fft_list_bins(fft, marks, wanted);
    cf32 *work = check_take(size, sizeof *work);
    cf32 *out = memset(check_take(size, sizeof *out), 0, size * sizeof *out);
    TIMED(TUNED, fft->passes->pruned(&fft->tables, wanted, RUN + SPREAD, x.tuned, work, out));
    const double steps = (double)fft->tables.rows / (PRUNED_COLUMNS * PRUNED_CHAINS);
    for (size_t bin = 0; bin < size; bin++) {
        const double complex z = plain_phasor(-(double)bin / (double)size);
        double complex exact = 0;
        TIMED(PLAIN, for (size_t k = size; marks[bin] && k-- > 0;) exact = exact * z + x.plain[k]);
        expect(out[bin], exact, (32 + steps) * ROUNDING * sqrt((double)size), bin, size);
    }
}

static void check_pruned(size_t count, sample_format unused) {
    (void)unused;
    for (uint32_t lanes = 4; count > 1000 && lane_fft_passes(lanes)->lanes == lanes; lanes *= 2) {
        const uint32_t size = (uint32_t)power_of_two_from(count) * 2 * lanes;
        const lane_fft *fft =
            lane_fft_take(min_u64(size, LANE_FFT_LARGEST), lane_fft_passes(lanes));
        if (!fft || !lane_fft_may_prune(fft, PRUNED_COLUMNS))
            check_fail("no pruned FFT of %u points", size);
        check_pruned_by(fft, (size_t)fft->tables.rows * lanes);
        lane_fft_give_back(fft);
    }
}

/* Outputs from the first to the last, against taps worked out from the gains. */
static void check_filter_by(const lane_fft *fft, size_t bins) {
    const operand x = draw(4 * bins);
    float *gains = check_take(bins, sizeof *gains);
    cf32 *out = check_take(3 * bins, sizeof *out),
         *work = check_take(FILTER_WORK * bins, sizeof *work);
    double complex *taps = check_take(bins, sizeof *taps);
    for (size_t k = 0; k < bins; k++) {
        gains[k] = (float)fabs(check_random());
        taps[k] = 0;
    }
    fir_filter filter;
    if (!filter_create(&filter, fft))
        check_fail("out of memory");
    TIMED(TUNED, filter_run(&filter, gains, x.tuned, work, out));
    filter_destroy(&filter);
    for (size_t n = 1; n < bins; n++) { /* n - M / 2 samples late */
        const double complex step = plain_phasor((double)n / (double)bins - 0.5);
        for (size_t k = bins; k-- > 0;)
            taps[n] = taps[n] * step + gains[k] / (double)bins;
    }
    for (size_t i = 0; i < 3 * bins; i += (3 * bins - 1) / 37) {
        double complex exact = 0;
        TIMED(PLAIN, for (size_t n = 1; n < bins; n++) exact += taps[n] * x.plain[i + bins - n]);
        expect(out[i], exact, 32 * ROUNDING, i, bins);
    }
}

static void check_snapshots_by(const lane_fft *fft, size_t size) {
    enum { SHAPES = 2, PITCH = 17 };
    const operand x = draw((fft->passes->lanes + 1) * size / 2);
    float *tables = check_take((SHAPES + 1) * size, sizeof *tables), through[SHAPES * PITCH];
    for (size_t k = 0; k < (SHAPES + 1) * size; k++)
        tables[k] = (float)fabs(check_random());
    const snapshot_task task = {x.tuned, tables, tables + size, SHAPES, through, PITCH};
    cf32 *work = check_take(fft->passes->lanes * size, sizeof *work);
    TIMED(TUNED, fft->passes->snapshots(&fft->tables, &task, work));
    for (size_t lane = 0; lane < fft->passes->lanes; lane++) {
        double exact[SHAPES] = {0};
        for (size_t k = 0; k < size; k++) {
            const double complex step = plain_phasor(-(double)k / (double)size);
            double complex bin = 0;
            TIMED(PLAIN, for (size_t n = size; n-- > 0;) bin =
                             bin * step + tables[n] * x.plain[lane * size / 2 + n]);
            for (size_t shape = 0; shape < SHAPES; shape++)
                exact[shape] += task.shapes[shape * size + k] * creal(bin * conj(bin));
        }
        for (size_t shape = 0; shape < SHAPES; shape++)
            expect(through[shape * PITCH + lane], exact[shape], 32 * ROUNDING * exact[shape], lane,
                   size);
    }
}

/* At each size that whitening has, and on each width of vector. */
static void check_whitening(size_t count, sample_format unused) {
    (void)unused;
    const uint32_t size = (uint32_t)power_of_two_from(count);
    for (uint32_t lanes = lane_fft_passes(16)->lanes; lanes >= 4 && size >= 16 && size <= 8192;
         lanes /= 2) {
        const bool filters = size >= 1024;
        const lane_fft *fft = lane_fft_take(filters ? size : size * lanes, lane_fft_passes(lanes));
        if (!fft)
            check_fail("out of memory");
        (filters ? check_filter_by : check_snapshots_by)(fft, size);
        lane_fft_give_back(fft);
    }
}

/* Reads the last channel across the ring's end. `spoilt` is the one value that is not finite, or is
 * past them all. */
static void check_read(size_t count, sample_format format, uint32_t channels, size_t spoilt) {
    sample_ring ring = {
        .capacity = power_of_two_from(count), .channels = channels, .format = format};
    ring.bytes = check_take(ring_bytes(&ring), 1);
    const uint64_t first = (1ULL << 32) - count / 3;
    for (size_t i = 0; i < count * channels; i++) {
        const double complex bad = i % 2 || format_is_real(format) ? NAN : CMPLX(0.5, -INFINITY);
        plain_store(ring_at(&ring, first + i / channels), format, i % channels,
                    i == spoilt ? bad : check_random_complex());
    }
    cf32 *out = check_take(count, sizeof *out);
    double complex *exact = check_take(count, sizeof *exact);
    size_t bad = 0, bad_exactly = 0;
    TIMED(TUNED, bad = samples_read(&ring, channels - 1, first, count, out));
    TIMED(PLAIN, for (size_t n = 0; n < count; n++) exact[n] =
                     plain_load(ring_at(&ring, first + n), format, channels - 1, &bad_exactly));
    for (size_t n = 0; n < count; n++)
        expect(out[n], exact[n], 0, n, count);
    if (bad != bad_exactly ||
        samples_count_non_finite(&ring, first, first + count) != (spoilt < count * channels))
        check_fail("value %zu of %zu, which is not finite, is miscounted", spoilt,
                   count * channels);
}

static void check_samples(size_t count, sample_format format) {
    for (uint32_t channels = 1; channels <= 3; channels += 2) {
        const size_t places[] = {SIZE_MAX, 0, count * channels / 2, count * channels - 1};
        for (size_t i = 0; i < (format_is_float(format) ? 4 : 1); i++)
            check_read(count, format, channels, places[i]);
    }
}

static const loop_row ROWS[] = {
    {"energy", check_energy},
    {"correlation", check_correlation},
    {"running-energy", check_running_energy},
    {"weights", check_weights},
    {"mix", check_mix},
    {"transform", check_transform},
    {"pruned-fft", check_pruned},
    {"whitening", check_whitening},
    {"samples-cf32", check_samples, FORMAT_CF32},
    {"samples-ci16", check_samples, FORMAT_CI16},
    {"samples-ci8", check_samples, FORMAT_CI8},
    {"samples-cu8", check_samples, FORMAT_CU8},
    {"samples-rf32", check_samples, FORMAT_RF32},
    {"samples-ri16", check_samples, FORMAT_RI16},
    {"samples-ri8", check_samples, FORMAT_RI8},
};

static void run(const void *argument) {
    static const size_t SIZES[] = {1, 2, 3, 7, 18, 31, 32, 33, 129, 257, 1023, 1025, 4099, 70001};
    const loop_row *row = argument;
    for (size_t i = 0; i < sizeof SIZES / sizeof *SIZES; i++)
        row->check(SIZES[i], row->format);
}

void check_loops(void) {
    for (size_t i = 0; i < sizeof ROWS / sizeof *ROWS; i++)
        check_row("math", ROWS[i].name, run, &ROWS[i]);
}
