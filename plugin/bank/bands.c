/* A reference's spectrum is studied at FINE points to each of a snapshot's bins. */
#include "plugin/bank/bands.h"

#include <string.h>

#include "plugin/error.h"
#include "rules/whitening.h"

enum {
    FEWEST_BINS = 1024,
    MOST_BINS = 8192,
    FINE = 8,
    ENOUGH_FREEDOM = 512,  /* a noise ratio this well known costs under 0.1 dB */
    MOST_BEFORE = 65536,   /* samples in those windows */
    GROUPS_IN_BAND = 8,    /* a group of frequencies spans at most this part of a band */
    MOST_SCORES = 1 << 23, /* or snapshots' powers, of all the groups, in the smallest job */
};

static uint64_t power_of_two_under(uint64_t most) {
    return power_of_two_from(most + 1) / 2;
}

/* A quarter of a window leaves enough snapshots inside it. */
static uint32_t snapshot_size(uint32_t length) {
    const uint64_t least = max_u64(16, min_u64(power_of_two_under(length / 2), 32));
    return (uint32_t)min_u64(max_u64(least, power_of_two_under(length / 4)), 65536);
}

uint32_t bands_bins(uint32_t length) {
    return (uint32_t)min_u64(max_u64(power_of_two_under(length), FEWEST_BINS), MOST_BINS);
}

/* Twice the reference, so that what its square ends leak lies on the bins. */
size_t bands_transform_size(uint32_t length) {
    return max_u64(2 * power_of_two_from(length), (uint64_t)FINE * snapshot_size(length));
}

typedef struct {
    const transform *fft;
    size_t points;
    cf32 *in, *out;
    float *exact;  /* the reference's power spectrum, with a mean of 1 */
    float *smooth; /* the same, over a snapshot's bin */
    float *shape, *spare;
    double *sums;
} study;

static double mean_product(const float *a, const float *b, size_t count) {
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (size_t k = 0; k < count; k++)
        sum += (double)a[k] * b[k];
    return sum / (double)count;
}

/* The mean over `reach` points either side, round the circle. */
static void average(const study *own, const float *in, size_t reach, float *out) {
    const size_t points = own->points, width = 2 * min_u64(reach, points / 2 - 1) + 1;
    own->sums[0] = 0;
    for (size_t k = 0; k < points + width - 1; k++)
        own->sums[k + 1] = own->sums[k] + in[(k - width / 2) & (points - 1)];
    for (size_t k = 0; k < points; k++)
        out[k] = (float)((own->sums[k + width] - own->sums[k]) / (double)width);
}

/* The noise ratio that snapshots read for a spectrum, blurred by a Hann window's main lobe. */
static double noise_ratio_read(const study *own, const float *spectrum) {
    double sum = 0, whole = 0;
    for (int apart = 1 - 2 * FINE; apart < 2 * FINE; apart++) {
        const double bins = (apart + 1e-6) / FINE;
        const double lobe = pow(sin(M_PI * bins) / (M_PI * bins * (1 - bins * bins)), 2);
        const size_t shift = (size_t)apart & (own->points - 1), rest = own->points - shift;
        sum += lobe * mean_product(own->shape, spectrum + shift, rest) * (double)rest;
        if (shift > 0)
            sum += lobe * mean_product(own->shape + rest, spectrum, shift) * (double)shift;
        whole += lobe * (double)own->points;
    }
    return sum / whole;
}

static void take_spectrum(const study *own, const bank_plan *plan, uint32_t number) {
    const size_t size = own->fft->size, each = size / own->points;
    memcpy(own->in, (const cf32 *)plan->waveforms + (size_t)number * plan->length,
           plan->length * sizeof(cf32));
    transform_run(own->fft, own->in, plan->length, own->out);
    memset(own->exact, 0, own->points * sizeof(float));
    for (size_t k = 0; k < size; k++)
        own->exact[((k + each / 2) / each) & (own->points - 1)] +=
            power_of(own->out[k]) / (float)each;
    average(own, own->exact, FINE / 2, own->smooth);
}

/* Noise in a band's skirts alone has fewer degrees of freedom than the band, so the skirts are
 * weighted by up to nine times their power, as long as that stays 15 dB under the band's. */
static void shape_band(const study *own, double group_width) {
    const float skirts = (float)mean_product(own->smooth, own->smooth, own->points) * BAND_EDGE;
    float sum = 0;
    for (size_t k = 0; k < own->points; k++)
        sum += own->spare[k] = own->smooth[k] + fminf(8 * own->smooth[k], skirts);
    for (size_t k = 0; k < own->points; k++)
        own->spare[k] *= (float)own->points / sum;
    average(own, own->spare, (size_t)(group_width / 2 * (double)own->points), own->shape);
}

/* The noise ratio is calibrated for noise with the reference's own spectrum. */
static reference_band describe_band(const study *own, const bank_plan *plan) {
    const double truth = mean_product(own->exact, own->smooth, own->points);
    const double read = noise_ratio_read(own, own->smooth),
                 signal = noise_ratio_read(own, own->exact);
    const double sharpening = fmax(truth / read - 1, 0);
    const double freedom = plan->length / (signal + sharpening * fmax(signal - 1, 0)),
                 lacking = ENOUGH_FREEDOM - plan->periods * freedom;
    float line = 0; /* a tone that fills the window would have L */
    for (size_t k = 0; k < own->points; k++)
        line = fmaxf(line, own->exact[k]);
    return (reference_band){
        .noise_ratio = (float)signal,
        .sharpening = (float)sharpening,
        .line_share = fminf(line / (float)plan->length, 1 - MAIN_SHARE),
        .windows = (uint32_t)fmin(fmax(ceil(lacking / freedom), 0), plan->whitening.windows)};
}

/* Moves the shape to a group's middle frequency, on a snapshot's bins. */
static void place_shape(const study *own, const bank_plan *plan, uint32_t group, float *shape) {
    const whitening_plan *whitening = &plan->whitening;
    const uint32_t first = group * whitening->group_bins;
    const uint32_t last = (uint32_t)min_u64(first + whitening->group_bins, plan->grid.count) - 1;
    const double middle =
        (grid_frequency(&plan->grid, first) + grid_frequency(&plan->grid, last)) / 2;
    const size_t shift = (size_t)llround(middle * (double)own->points);
    float sum = 0;
    for (size_t k = 0; k < whitening->snapshot; k++)
        sum += shape[k] = own->shape[(k * FINE - shift) & (own->points - 1)];
    for (size_t k = 0; k < whitening->snapshot; k++)
        shape[k] *= (float)whitening->snapshot / sum;
}

/* The rate over the narrowest reference's bandwidth. */
static double highest_noise_ratio(const study *own, const bank_plan *plan) {
    double noise_ratio = 1;
    for (uint32_t i = 0; i < plan->references; i++) {
        take_spectrum(own, plan, i);
        noise_ratio = fmax(noise_ratio, mean_product(own->smooth, own->smooth, own->points));
    }
    return noise_ratio;
}

/* A patch of bins spans eight spectral lines of a reference that is sent repeatedly, so that those
 * lines are not notched. But a band needs several patches, or one carrier would raise them all. */
static void choose_patch(bank_plan *plan, double noise_ratio) {
    whitening_plan *own = &plan->whitening;
    const uint64_t lines = power_of_two_from(divide_up(8ULL * own->bins, plan->length));
    const uint64_t in_band =
        power_of_two_under((uint64_t)(own->bins / noise_ratio * QUIET_SHARE) + 1);
    own->patch = (uint32_t)min_u64(max_u64(min_u64(lines, in_band), 8), own->bins / 32);
}

static void choose_groups(bank_plan *plan, double noise_ratio) {
    const uint32_t count = plan->grid.count;
    const double widest =
        count > 1 ? 1 / (noise_ratio * GROUPS_IN_BAND * grid_step(&plan->grid)) : 1;
    const double snapshots =
        plan->period_samples * plan->periods / (double)step_lags(&plan->whitening);
    const double each = plan_rows(plan) * fmax(fmax(4.0 * plan->length, plan->frame),
                                               fmax(plan->period_samples, snapshots));
    uint64_t bins = widest >= count ? count : max_u64(power_of_two_under((uint64_t)widest), 1);
    while (bins < count && (double)divide_up(count, bins) * each > MOST_SCORES)
        bins *= 2;
    plan->whitening.group_bins = (uint32_t)min_u64(bins, count);
    plan->whitening.groups = (uint32_t)divide_up(count, bins);
}

static bool is_within(const bank_plan *plan, whitening_reach reach) {
    return whitening_behind(plan) <= reach.behind &&
           whitening_ahead(&plan->whitening) <= reach.ahead;
}

static void choose_sizes(bank_plan *plan, whitening_reach reach) {
    whitening_plan *own = &plan->whitening;
    own->snapshot = snapshot_size(plan->length);
    own->bins = bands_bins(plan->length);
    while (own->bins > FEWEST_BINS && !is_within(plan, reach))
        own->bins /= 2;
    while (own->snapshot > FEWEST_BINS / 4 && !is_within(plan, reach))
        own->snapshot /= 2;
    own->windows = (uint32_t)min_u64(MOST_BEFORE / plan->length, MOST_WINDOWS);
    while (own->windows > 0 && whitening_behind(plan) > reach.behind)
        own->windows--;
}

/* The periodograms' window has unit energy, so white noise leaves its own power in each bin. */
static void make_windows(const whitening_plan *plan, float *taper, float *hann) {
    for (uint32_t k = 0; k < plan->bins; k++) {
        taper[k] = 0;
        for (int term = 0; term < 4; term++)
            taper[k] +=
                taper_term(term) * (float)cos(2 * M_PI * term * ((k + 0.5) / plan->bins - 0.5));
    }
    const float scale = (float)(1 / sqrt(mean_product(taper, taper, plan->bins) * plan->bins));
    for (uint32_t k = 0; k < plan->bins; k++)
        taper[k] *= scale;
    for (uint32_t k = 0; k < plan->snapshot; k++)
        hann[k] = (float)pow(sin(M_PI * (k + 0.5) / plan->snapshot), 2);
}

static void add_to_patches(const whitening_plan *plan, const float *shape, float weight,
                           float *shares) {
    const uint64_t points = max_u64(plan->bins, plan->snapshot);
    for (uint64_t k = 0; k < points; k++)
        shares[k * plan->bins / points / plan->patch] +=
            weight / (float)points * shape[nearest_bin(k, points, plan->snapshot)];
}

static void fill_tables(const study *own, bank_plan *plan, float *tables, reference_band *bands) {
    whitening_plan *whitening = &plan->whitening;
    float *hann = tables + whitening->bins, *shares = hann + whitening->snapshot;
    float *shape = shares + whitening->bins / whitening->patch;
    whitening_point_at(whitening, tables);
    make_windows(whitening, tables, hann);
    uint32_t windows = 0;
    for (uint32_t i = 0; i < plan->references; i++) {
        take_spectrum(own, plan, i);
        shape_band(own, (whitening->group_bins - 1) * grid_step(&plan->grid));
        bands[i] = describe_band(own, plan);
        windows = (uint32_t)max_u64(windows, bands[i].windows);
        for (uint32_t group = 0; group < whitening->groups; group++, shape += whitening->snapshot) {
            place_shape(own, plan, group, shape);
            add_to_patches(whitening, shape, 1 / (float)plan_shapes(plan), shares);
        }
    }
    whitening->windows = windows;
}

int bands_plan(bank_plan *plan, whitening_reach reach, real_channels real, const transform *fft,
               cf32 *scratch) {
    choose_sizes(plan, reach);
    plan->whitening.copy_score = COPY_SCORE * (float)real_copy_score(plan, real, scratch);
    const size_t size = fft->size, points = (size_t)FINE * plan->whitening.snapshot;
    float *floats = (float *)(scratch + 2 * size);
    study own = {fft, points, scratch, scratch + size, floats, .sums = (double *)scratch};
    own.smooth = own.exact + points;
    own.shape = own.smooth + points;
    own.spare = own.shape + points;
    const bool needs_band = plan->grid.count > 1 || plan->length < plan->whitening.bins;
    const double noise_ratio = needs_band ? highest_noise_ratio(&own, plan) : 1;
    choose_groups(plan, noise_ratio);
    choose_patch(plan, noise_ratio);
    float *tables = calloc(whitening_table_floats(plan), sizeof *tables);
    reference_band *bands = calloc(plan->references, sizeof *bands);
    plan->whitening.taper = tables;
    plan->whitening.bands = bands;
    if (!tables || !bands)
        return fail_memory("the references");
    fill_tables(&own, plan, tables, bands);
    return PEAKTAG_OK;
}

void bands_free(whitening_plan *plan) {
    free((void *)plan->taper);
    free((void *)plan->bands);
}

uint64_t bands_bytes(const bank_plan *plan) {
    return plan->whitening.bins > 0 ? whitening_table_floats(plan) * sizeof(float) : 0;
}
