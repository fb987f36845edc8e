/* The rows for the FFT in 16 bits: each run's highest amplitude lies within the stated error of the
 * exact one, or the lane shows that it has saturated. */
#include <math.h>
#include <string.h>

#include "backend/integers.h"
#include "host_dsp/fft/fixed_fft.h"
#include "tests/check/check.h"
#include "tests/check/plain.h"

typedef struct {
    const char *name;
    enum { NOISE, PEAK, TONE, FAINT } kind;
    double level; /* of the outputs; that of a peak, for the two kinds that have one */
    bool saturates;
} fixed_row_kind;

enum { FIRST_BIN = 77, PEAK_LANE = 5 };

/* A FAINT peak's products are each under a half, and round to 0. A TONE fills one of the first
 * half's FFTs, and so saturates it alone. */
static double complex input_for(const fixed_row_kind *row, const fixed_fft *fft, size_t k,
                                double complex reference) {
    const double each = row->level / fixed_fft_gain(fft) / 16000;
    const size_t lag = fft->points - 3;
    switch (row->kind) {
    case NOISE: return check_random_complex() * each / sqrt(fft->points * 2.0 / 3);
    case TONE: return k % fft->runs == 1 ? reference / 16000 * each / fft->run : 0;
    default:
        return reference / 16000 * each / fft->points *
               plain_phasor(-(double)(k * lag % fft->points) / fft->points);
    }
}

/* By a float64 FFT, in place. */
// NOLINTNEXTLINE(misc-no-recursion): once for each octave
static void plain_fft(double complex *x, size_t count, double complex *spare) {
    if (count == 1)
        return;
    for (size_t k = 0; k < count; k++)
        spare[k / 2 + k % 2 * count / 2] = x[k];
    plain_fft(spare, count / 2, x);
    plain_fft(spare + count / 2, count / 2, x);
    for (size_t n = 0; n < count; n++)
        x[n] = spare[n % (count / 2)] +
               spare[count / 2 + n % (count / 2)] * plain_phasor(-(double)n / (double)count);
}

static bool check_lane(const fixed_fft *fft, const double complex *exact, size_t lane,
                       uint16_t (*powers)[FIXED_LANES], double error) {
    for (size_t run = 0; run < fft->runs; run++)
        if (powers[run][lane] >= FIXED_SATURATED)
            return true;
    for (size_t run = 0; run < fft->runs; run++) {
        double highest = 0;
        for (size_t n = run * fft->run; n < (run + 1) * fft->run; n++)
            highest = fmax(highest, cabs(exact[n]) * fixed_fft_gain(fft));
        const double least = sqrt(32768 * fmax(powers[run][lane] - 1, 0)),
                     most = sqrt(32768.0 * (powers[run][lane] + 1));
        if (!check_within(fmax(fmax(least - highest, highest - most), 0), error))
            check_fail("run %zu of lane %zu at size %u has %.0f, not %.0f", run, lane, fft->points,
                       most, highest);
    }
    return false;
}

static void check_size(const fixed_row_kind *row, fixed_kernel *kernel, uint32_t points,
                       uint32_t shift) {
    fixed_fft fft;
    if (!fixed_fft_create(&fft, points, shift, 2 * FIXED_LANES))
        check_fail("out of memory");
    const split_complex r = {check_take(points, sizeof(float)), check_take(points, sizeof(float))},
                        x = {check_take(points, sizeof(float)), check_take(points, sizeof(float))};
    double energy = 0;
    for (size_t k = 0; k < points; k++) {
        const double complex own = 16000 * plain_phasor(check_random()),
                             sample = input_for(row, &fft, k, own);
        const size_t bin = (FIRST_BIN + k) % points,
                     moved = (bin + (size_t)(FIXED_LANES + PEAK_LANE) * shift) % points;
        r.real[bin] = (float)creal(own), r.imaginary[bin] = (float)cimag(own);
        x.real[moved] = (float)creal(sample), x.imaginary[moved] = (float)cimag(sample);
        energy += pow(cabs(sample), 2);
    }
    fixed_value *reference = check_take(points, sizeof *reference);
    int16_t *input = check_take(2 * fixed_fft_input_bins(&fft), sizeof *input);
    uint16_t (*powers)[FIXED_LANES] = check_take(fft.runs, sizeof *powers);
    void *work = check_take(fixed_fft_work_bytes(&fft), 1);
    fixed_fft_pack_reference(&fft, (spectrum_part){r, FIRST_BIN, points}, 1, reference);
    fixed_fft_pack_input(&fft, (spectrum_part){x, FIRST_BIN, points}, 1, input);
    TIMED(TUNED, kernel(&fft, reference, input + FIXED_LANES, work, powers));
    if (kernel != fixed_fft_kernel(256)) {
        uint16_t (*narrower)[FIXED_LANES] = check_take(fft.runs, sizeof *narrower);
        fixed_fft_kernel(256)(&fft, reference, input + FIXED_LANES, work, narrower);
        if (memcmp(powers, narrower, fft.runs * sizeof *powers) != 0)
            check_fail("the two widths of vector differ at size %u", points);
    }

    const double error = fixed_fft_error(&fft, 16000.0F * 16000 * (float)points, (float)energy);
    double complex *exact = check_take(2ULL * points, sizeof *exact);
    for (size_t lane = 0; lane < FIXED_LANES; lane++) {
        for (size_t k = 0; k < points; k++) {
            const size_t bin = (FIRST_BIN + k) % points,
                         moved = (bin + (FIXED_LANES + lane) * shift) % points;
            exact[k] =
                CMPLX(r.real[bin], r.imaginary[bin]) * CMPLX(x.real[moved], -x.imaginary[moved]);
        }
        TIMED(PLAIN, plain_fft(exact, points, exact + points));
        const bool has_saturated = check_lane(&fft, exact, lane, powers, error);
        if (has_saturated != row->saturates && (lane == PEAK_LANE || !row->saturates))
            check_fail("lane %zu at size %u %s", lane, points,
                       has_saturated ? "has saturated" : "does not show that it has saturated");
    }
    fixed_fft_destroy(&fft);
}

static void run_with(const fixed_row_kind *row, fixed_kernel *kernel) {
    for (uint32_t points = FIXED_SMALLEST, shift = 1; points <= FIXED_LARGEST; points *= 2, shift++)
        check_size(row, kernel, points, shift);
}

static void run(const void *row) {
    if (fixed_fft_kernel(256))
        run_with(row, fixed_fft_kernel(256));
    else
        check_skip("this CPU has neither AVX2 nor NEON");
}

static void run_wide(const void *row) {
    if (fixed_fft_kernel(512) != fixed_fft_kernel(256))
        run_with(row, fixed_fft_kernel(512));
    else
        check_skip("this CPU has no AVX-512");
}

void check_fixed_ffts(void) {
    static const fixed_row_kind rows[] = {
        {"noise", NOISE, 4096},
        {"peak", PEAK, 28000},
        {"faint", FAINT, 30},
        {"strong-peak", PEAK, 2e5, true},
        {"strong-noise", NOISE, 2e4, true},
        {"tone", TONE, 9000, true},
    };
    for (size_t i = 0; i < sizeof rows / sizeof *rows; i++) {
        check_row("fixed-fft", rows[i].name, run, &rows[i]);
        check_row("fixed-fft-avx512", rows[i].name, run_wide, &rows[i]);
    }
}
