#include "tests/check/plain_whitening.h"

#include <stdlib.h>
#include <string.h>

#include "tests/check/check.h"
#include "tests/check/plain.h"
#include "tests/check/plain_blanking.h"

static double complex *take_values(size_t count) {
    return memset(check_take(count, sizeof(double complex)), 0, count * sizeof(double complex));
}

/* A sign of -1 is forward. */
static void fourier(double complex *x, size_t size, int sign) {
    for (size_t i = 1, j = 0; i < size; i++) {
        for (size_t bit = size / 2; !((j ^= bit) & bit);)
            bit /= 2;
        const double complex held = x[i];
        x[i] = i < j ? x[j] : held;
        x[j] = i < j ? held : x[j];
    }
    for (size_t half = 1; half < size; half *= 2) {
        for (size_t k = 0; k < half; k++) {
            const double complex turn = plain_phasor(sign * (double)k / (double)(2 * half));
            for (size_t i = k; i < size; i += 2 * half) {
                const double complex other = x[i + half] * turn;
                x[i + half] = x[i] - other;
                x[i] += other;
            }
        }
    }
}

static double complex sample_at(const plain_channel *self, const double complex *x, int64_t index) {
    return index >= self->samples.first && index < self->samples.end
               ? x[index - self->samples.first]
               : 0;
}

static void read_samples(const plain_channel *self, const double complex *x, int64_t first,
                         size_t count, double complex *out) {
    for (size_t k = 0; k < count; k++)
        out[k] = sample_at(self, x, first + (int64_t)k);
}

/* Replaces the samples by their spectrum's powers, in the real parts. */
static void power_spectrum(const float *window, size_t size, double complex *out) {
    for (size_t k = 0; k < size; k++)
        out[k] *= window[k];
    fourier(out, size, -1);
    for (size_t k = 0; k < size; k++)
        out[k] *= conj(out[k]);
}

/* The lower one, of an even count. It sorts the values. */
static double plain_median(double *values, int count) {
    qsort(values, (size_t)count, sizeof *values, by_value);
    return values[(count - 1) / 2];
}

/* Blanks a periodogram's samples and takes its powers. Returns its background. */
static double take_periodogram(const plain_channel *self, const double complex *x, int64_t number,
                               double complex *out) {
    const whitening_plan *plan = &self->plan->whitening;
    const int64_t first = periodogram_start(plan, number);
    double probes[15];
    read_samples(self, x, first, plan->bins, out);
    for (size_t i = 0; i < 15; i++)
        probes[i] = plain_energy(out + (i + 1) * plan->bins / 16, 8) / 8;
    qsort(probes, 15, sizeof *probes, by_value);
    const double background = probes[9];
    plain_blank(plan->blanker, background, first, plan->bins, out);
    power_spectrum(plan->taper, plan->bins, out);
    return background;
}

static double loudness_of(const whitening_plan *plan, const double complex *powers) {
    double sum = 0;
    for (size_t k = 0; k < plan->bins; k++) {
        const double octave = floor(log2(creal(powers[k])));
        sum += plan->shares[k / plan->patch] * (octave + creal(powers[k]) / exp2(octave) - 1);
    }
    return exp2(sum / plan->patch);
}

/* Of the last 15 periodograms before the block or, if there are not 5, of the stretch's first 5.
 * Returns how many there were. */
static int take_medians(const plain_channel *self, const double complex *x, int64_t block,
                        double *medians, double *background) {
    const int64_t bins = self->plan->whitening.bins, apart = 3 * bins / 2;
    double complex *powers = take_values((size_t)(15 * bins));
    double backgrounds[15] = {0};
    int count = 0;
    for (int64_t half = 2 * block - 15; (half + 1) * apart <= self->samples.end; half++)
        if (half * apart >= self->samples.first && (half < 2 * block || count < 5)) {
            backgrounds[count] = take_periodogram(self, x, half, powers + count * bins);
            count++;
        }
    *background = plain_median(backgrounds, count);
    double louder[15] = {0}, values[15] = {0};
    for (int i = 0; i < count; i++)
        values[i] = louder[i] = loudness_of(&self->plan->whitening, powers + i * bins);
    const double usual = plain_median(values, count);
    for (int64_t k = 0; k < bins; k++) {
        for (int i = 0; i < count; i++)
            values[i] = creal(powers[i * bins + k]) / louder[i];
        medians[k] = usual * plain_median(values, count);
    }
    return count;
}

static double quiet_of(const whitening_plan *plan, const double *medians) {
    const size_t count = plan->bins / plan->patch;
    double (*patches)[2] = check_take(count, sizeof *patches), under = 0;
    for (size_t i = 0; i < count; i++) {
        patches[i][0] = 0;
        patches[i][1] = plan->shares[i];
        for (size_t k = 0; k < plan->patch; k++)
            patches[i][0] = fmax(patches[i][0], medians[i * plan->patch + k]);
    }
    qsort(patches, count, sizeof *patches, by_value);
    size_t i = 0;
    while ((under += patches[i][1]) < 0.25)
        i++;
    return fmax(patches[i][0], 1e-9 * patches[count - 1][0]);
}

/* The mean over a snapshot's bin, of the gains to a power times the noise, if that is given. */
static double over_bin(const whitening_plan *plan, size_t bin, const double *gains, int power,
                       const double *noise) {
    const size_t each = max_u64(plan->bins / plan->snapshot, 1);
    const size_t middle = (size_t)((double)bin * plan->bins / plan->snapshot + 0.5);
    double sum = 0;
    for (size_t i = 0; i < each; i++) {
        const size_t k = (middle + plan->bins + i - each / 2) % plan->bins;
        sum += pow(gains[k], power) * (noise ? noise[k] : 1);
    }
    return sum / (double)each;
}

static block_band band_of(const whitening_plan *plan, const float *shape, const double *gains,
                          const double *noise) {
    double kept = 0, steady = 0, before = 0, squares = 0, whitened_squares = 0;
    for (size_t k = 0; k < plan->snapshot; k++) {
        kept += shape[k] * over_bin(plan, k, gains, 1, NULL) / plan->snapshot;
        steady += shape[k] * over_bin(plan, k, gains, 2, noise) / plan->snapshot;
        before += shape[k] * over_bin(plan, k, gains, 0, noise) / plan->snapshot;
        squares += shape[k] * shape[k];
        whitened_squares += shape[k] * shape[k] * over_bin(plan, k, gains, 2, NULL);
    }
    return (block_band){(float)steady, (float)(whitened_squares / squares / kept / kept),
                        (float)(before > 0 ? 1 - steady / before : 0)};
}

/* The lesser of may_hide_copies()'s two ratios, each over its limit. */
static double hiding_of(const whitening_plan *plan, const float *shape, const double *gains,
                        const double *noise) {
    double steady = 0, through = 0, in_band = 1e-300, alike = 0;
    for (size_t k = 0; k < plan->snapshot; k++) {
        const double left = over_bin(plan, k, gains, 2, noise);
        const double removed = fmax(over_bin(plan, k, gains, 0, noise) - left, 0);
        steady += shape[k] * left;
        through += shape[k] * removed;
        in_band += fmin(shape[k], 1) * removed;
        alike += sqrt(shape[k] * removed);
    }
    return fmin(through / steady / MISFIT, pow(alike / COPY_SCORE, 2) / plan->snapshot / in_band);
}

/* The filter is the gains' inverse transform, under the periodograms' window. */
static void filter_block(int64_t bins, const double *gains, double complex *samples,
                         double *smoothed) {
    const int64_t size = 8 * bins;
    double complex *taps = take_values((size_t)bins), *response = take_values((size_t)size);
    for (int64_t k = 0; k < bins; k++)
        taps[k] = gains[k] / (double)bins;
    fourier(taps, (size_t)bins, 1);
    for (int64_t n = -bins / 2; n < bins / 2; n++) {
        const double angle = 2 * M_PI * (double)n / (double)bins;
        taps[(n + bins) % bins] *=
            0.35875 + 0.48829 * cos(angle) + 0.14128 * cos(2 * angle) + 0.01168 * cos(3 * angle);
        response[(n + size) % size] = n > -bins / 2 ? taps[(n + bins) % bins] / (double)size : 0;
    }
    fourier(taps, (size_t)bins, -1);
    for (int64_t k = 0; k < bins; k++)
        smoothed[k] = creal(taps[k]);
    fourier(response, (size_t)size, -1);
    fourier(samples, (size_t)size, -1);
    for (int64_t k = 0; k < size; k++)
        samples[k] *= response[k];
    fourier(samples, (size_t)size, 1);
}

static void whiten_block(plain_channel *self, const double complex *x, size_t number) {
    const whitening_plan *plan = &self->plan->whitening;
    const int64_t block = self->extent.blocks.first + (int64_t)number;
    double *noise = check_take(plan->bins, sizeof *noise),
           *gains = check_take(plan->bins, sizeof *gains);
    double background = 0;
    const int count = take_medians(self, x, block, noise, &background);
    const double quiet = quiet_of(plan, noise), onset = exp(3 / M_LN2 / sqrt(count + 1));
    double expected = count == 0;
    for (int rank = 0; rank <= (count - 1) / 2 && count > 0; rank++)
        expected += 1.0 / (count - rank);
    self->is_cut[number] = false;
    for (size_t k = 0; k < plan->bins; k++) {
        const double over = quiet > 0 ? noise[k] / quiet : 1;
        gains[k] =
            over > onset ? fmax(fmax(1 / over, 1 / sqrt(64 * over)), 4 - 3 * over / onset) : 1;
        self->is_cut[number] |= gains[k] < 1;
        noise[k] /= expected;
    }
    self->hiding[number] = 0;
    for (size_t i = 0; i < plan_shapes(self->plan); i++) {
        const float *shape = plan->shapes + i * plan->snapshot;
        self->bands[number * plan_shapes(self->plan) + i] = band_of(plan, shape, gains, noise);
        self->hiding[number] = fmax(self->hiding[number], hiding_of(plan, shape, gains, noise));
    }
    const int64_t bins = plan->bins, first = 3 * bins * block;
    double complex *samples = take_values(8 * (size_t)bins);
    read_samples(self, x, first - bins / 2, 4 * (size_t)bins, samples);
    plain_blank(plan->blanker, background, first - bins / 2, 4 * (size_t)bins, samples);
    memcpy(self->gains + number * plan->bins, gains, plan->bins * sizeof *gains);
    if (self->is_cut[number])
        filter_block(bins, gains, samples, self->gains + number * plan->bins);
    for (int64_t n = max_i64(first, self->samples.first);
         n < min_i64(first + 3 * bins, self->samples.end); n++)
        self->whitened[n - self->samples.first] = samples[n - first + bins / 2];
}

static void take_snapshots(plain_channel *self) {
    const whitening_plan *plan = &self->plan->whitening;
    const size_t count = range_count(self->extent.snapshots), shapes = plan_shapes(self->plan);
    double complex *powers = take_values(plan->snapshot);
    self->through = check_take((shapes + 1) * count, sizeof(float));
    self->total = self->through + shapes * count;
    for (size_t i = 0; i < count; i++) {
        read_samples(self, self->whitened,
                     (self->extent.snapshots.first + (int64_t)i) * plan->snapshot / 2,
                     plan->snapshot, powers);
        power_spectrum(plan->hann, plan->snapshot, powers);
        for (size_t shape = 0; shape <= shapes; shape++) {
            double sum = 0;
            for (size_t k = 0; k < plan->snapshot; k++)
                sum += creal(powers[k]) *
                       (shape < shapes ? plan->shapes[shape * plan->snapshot + k] : 1);
            self->through[shape * count + i] = (float)sum;
        }
    }
}

plain_channel plain_whiten(const bank_plan *plan, number_range samples, const double complex *x) {
    const int64_t step = plan->whitening.snapshot / 2;
    plain_channel made = {
        plan, samples, x,
        .extent = {.readable = samples,
                   .blocks = blocks_under(&plan->whitening, samples),
                   .snapshots = {samples.first / step - 8, samples.end / step + 8}}};
    const size_t blocks = range_count(made.extent.blocks);
    made.whitened = take_values(range_count(samples));
    made.gains = check_take(blocks * plan->whitening.bins, sizeof *made.gains);
    made.is_cut = check_take(blocks, sizeof *made.is_cut);
    made.hiding = check_take(blocks, sizeof *made.hiding);
    made.bands = check_take(blocks * plan_shapes(plan), sizeof *made.bands);
    for (size_t number = 0; number < blocks; number++)
        whiten_block(&made, x, number);
    take_snapshots(&made);
    return made;
}

step_threshold plain_threshold(const plain_channel *self, const search_job *job, uint32_t run,
                               uint32_t lag, uint32_t reference, uint32_t group) {
    const bank_plan *plan = self->plan;
    const int64_t lags = plan->whitening.snapshot / 2, first = job_period_index(plan, job, run, 0);
    const int64_t step = (first + lag) / lags, middle = step * lags + plan->length / 2;
    const int64_t block =
        max_i64(middle / (3LL * plan->whitening.bins) - self->extent.blocks.first, 0);
    const size_t shape = (size_t)reference * plan->whitening.groups + group;
    const snapshot_powers powers = {self->through + shape * range_count(self->extent.snapshots),
                                    self->total};
    const cfar_step own = cfar_step_of(plan, job, &self->extent, &plan->whitening.bands[reference],
                                       self->total, run, (uint32_t)(step - first / lags));
    return cfar_threshold_of(plan, job, &self->extent, &own,
                             self->bands[(size_t)block * plan_shapes(plan) + shape], powers);
}
