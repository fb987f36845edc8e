#include "plugin/detect/noise.h"

#include <string.h>

#include "host_dsp/math/energy.h"
#include "host_dsp/math/mixer.h"
#include "host_dsp/math/samples.h"
#include "plugin/detect/chance.h"

enum {
    ENOUGH_FREEDOM = 1024, /* a mean this well known costs under 0.05 dB */
    FEW_DEGREES = 32,      /* too few to tell a signal from narrow noise by */
};
#define CLOSE_COPY 0.75 /* a score; a 13-chip code with one chip wrong has 0.72 */
#define SIGNIFICANT 2.5 /* standard deviations */

typedef struct {
    const transform *fft;
    size_t length;
    const cf32 *waveform;
    double spread; /* the lags that its peak is wide, by the energy of its autocorrelation */
    cf32 *wanted;  /* its spectrum */
    cf32 *samples, *spare, *spectrum;
} workspace;

static workspace workspace_for(const bank *of, uint32_t row, cf32 *scratch) {
    const size_t size = of->fft.size;
    workspace own = {&of->fft, of->plan.length, bank_waveform(of, row), 0,
                     scratch,  scratch + size,  scratch + 2 * size,     scratch + 3 * size};
    memcpy(own.samples, own.waveform, own.length * sizeof(cf32));
    transform_run(own.fft, own.samples, own.length, own.wanted);
    double squares = 0;
#pragma omp simd reduction(+ : squares)
    for (size_t k = 0; k < size; k++)
        squares += power_of(own.wanted[k]) * power_of(own.wanted[k]);
    own.spread = squares / (double)size;
    return own;
}

/* What windows say of the noise. Each counts the same, however loud. */
typedef struct {
    double count;
    double sum, squares, least; /* of their means, as in noise_law */
    double scores;
    double variance; /* of that sum */
    double improper; /* the part of the sum that lies along one line of the complex plane */
} evidence;

typedef struct {
    float all, passed, passed_squares; /* powers: of the window, and through the reference */
    float squared;                     /* the size of the sum of the correlations' squares */
} spectrum_sums;

VECTORISED static spectrum_sums sum_spectrum(cf32 *restrict spectrum, const cf32 *restrict wanted,
                                             size_t size) {
    float all = 0, passed = 0, squares = 0, real = 0, imaginary = 0;
#pragma omp simd reduction(+ : all, passed, squares)
    for (size_t k = 0; k < size; k++) {
        const float power = power_of(spectrum[k]), through = power * power_of(wanted[k]);
        all += power;
        passed += through;
        squares += through * through;
    }
    for (size_t k = 0; k < size; k++)
        spectrum[k] *= conjf(wanted[k]);
#pragma omp simd reduction(+ : real, imaginary)
    for (size_t k = 1; k < size; k++) {
        real += crealf(spectrum[k] * spectrum[size - k]);
        imaginary += cimagf(spectrum[k] * spectrum[size - k]);
    }
    return (spectrum_sums){all, passed, squares,
                           cabsf(real + I * imaginary + spectrum[0] * spectrum[0])};
}

/* Leaves a window in own->samples, moved to the reference's frequency and of unit energy. */
static bool read_window(const peak_site *site, const workspace *own, uint64_t position) {
    const bank_plan *plan = &site->bank->plan;
    samples_read(site->ring, site->row / plan->references, position, own->length, own->spare);
    const double energy = energy_of(own->spare, own->length);
    if (!(energy > 1e-60))
        return false;
    const float scale = (float)(1 / sqrt(energy));
    for (size_t k = 0; k < own->length; k++)
        own->spare[k] *= scale;
    mix(own->spare, own->length, -grid_frequency(&plan->grid, site->bin), own->samples);
    return true;
}

static void add_window(evidence *all, double mean, double freedom, double improper) {
    all->least = all->count++ > 0 ? fmin(all->least, mean) : mean;
    all->sum += mean;
    all->squares += mean * mean;
    all->variance += mean * mean / freedom;
    all->improper += mean * improper;
}

/* `signal_share` is how much of the reference's band has been taken out with the signal. */
static void weigh_window(const workspace *own, double signal_share, evidence *all) {
    transform_run(own->fft, own->samples, own->length, own->spectrum);
    const spectrum_sums sums = sum_spectrum(own->spectrum, own->wanted, own->fft->size);
    const double length = (double)own->length;
    const double score = sums.passed > 1e-12 ? sums.passed / sums.all / length : 1e-6 / length;
    const double mean = score / fmax(1 - (signal_share > 0 ? signal_share : score), 0.1);
    /* A bin's power is exponential, so its square is twice its variance. Padding repeats bins. */
    const double freedom =
        2.0 * sums.passed * sums.passed / (sums.passed_squares + 1e-30) * length / own->fft->size;
    add_window(all, mean, fmin(fmax(freedom, 1), length - 1), sums.squared / (sums.passed + 1e-30));
}

static double freedom_of(const evidence *all) {
    return all->sum * all->sum / all->variance;
}

static void weigh_look(const peak_site *site, const workspace *own, uint32_t look, evidence *all) {
    if (!read_window(site, own, site_position(site, look)))
        return;
    const cf32 found = (cf32)correlation_of(own->samples, own->waveform, own->length);
    all->scores += power_of(found);
    for (size_t k = 0; k < own->length; k++)
        own->samples[k] -= found * own->waveform[k];
    weigh_window(own, own->spread / (double)own->length, all);
}

static evidence weigh_earlier_windows(const peak_site *site, const workspace *own) {
    evidence all = {0};
    uint64_t position = site_position(site, 0);
    if (site->wants_earlier) {
        *site->wants_earlier = true;
        return all;
    }
    for (int i = 0; i < NOISE_WINDOWS && position >= site->earliest + own->length; i++) {
        position -= own->length;
        if (read_window(site, own, position))
            weigh_window(own, 0, &all);
        else /* silence counts as white */
            add_window(&all, 1 / ((double)own->length - 1), (double)own->length - 1, 0);
        if (freedom_of(&all) >= ENOUGH_FREEDOM)
            break;
    }
    return all;
}

/* Real samples, or BPSK against BPSK, put all of a correlation's noise along one line, which halves
 * its degrees of freedom. Looks of unequal means have fewer too. */
static noise_law law_of(const peak_site *site, const evidence *own, uint32_t looks) {
    const double improper = fmin(own->improper / own->sum, 1), freedom = freedom_of(own);
    const double by_chance = sqrt(2 * own->count / freedom) * (0.9 + 1.3 / sqrt(own->count));
    const double fewer =
        improper > fmin(by_chance, site->real_samples ? 0.8 : 1) ? 1 + improper : 1;
    const double unequal = fmax(own->squares - own->variance, own->sum * own->sum / own->count);
    return (noise_law){own->sum / looks, own->sum * own->sum / unequal / fewer, freedom / fewer};
}

static double rate_at(const peak_site *site, noise_law law, double score) {
    return false_peak_rate(&site->bank->plan, &bank_member_of(site->bank, site->row)->alike, law,
                           score);
}

/* For a peak whose own windows say too little about the noise to clear it. */
static bool exceeds_earlier_noise(const peak_site *site, const workspace *space,
                                  const evidence *own, double score, double pfa) {
    const noise_law white = white_noise_law(&site->bank->plan),
                    local = law_of(site, own, site->bank->plan.looks);
    const double doubt = 1 + SIGNIFICANT / sqrt(freedom_of(own));
    const noise_law kindest = {local.mean / doubt, local.looks, white.freedom};
    if (freedom_of(own) >= ENOUGH_FREEDOM || rate_at(site, kindest, score) > pfa)
        return false;
    const evidence earlier = weigh_earlier_windows(site, space);
    if (earlier.count == 0 || local.mean > earlier.sum / earlier.count * doubt)
        return false; /* the noise is new, so the earlier windows do not speak for it */
    const double mean = (earlier.sum + own->sum) / (earlier.count + own->count);
    const double variance =
        fmax(mean, white.mean) / local.looks + 1 / (freedom_of(&earlier) + freedom_of(own));
    return rate_at(site, (noise_law){mean, local.looks, 1 / variance}, score) <= pfa;
}

/* For a reference or a window with most of its energy in a line or two, such as a carrier. The
 * strongest bins are cut down, and the rest must agree in phase as noise's would not. */
static bool agrees_across_the_band(const peak_site *site, const workspace *own, double pfa) {
    const size_t size = own->fft->size;
    const noise_law known = {1e-9, site->bank->plan.looks, 1e9};
    double ratio = 0;
    for (uint32_t look = 0; look < site->bank->plan.looks; look++) {
        if (!read_window(site, own, site_position(site, look)))
            continue;
        transform_run(own->fft, own->samples, own->length, own->spectrum);
        float typical = 1e-30F;
        for (size_t k = 0; k < size; k++)
            typical += cabsf(own->spectrum[k] * own->wanted[k]) / (float)size;
        for (size_t k = 0; k < size; k++)
            own->spectrum[k] /= fmaxf(cabsf(own->spectrum[k] * own->wanted[k]), typical);
        const double agreeing = cabs(correlation_of(own->spectrum, own->wanted, size));
        const spectrum_sums sums = sum_spectrum(own->spectrum, own->wanted, size);
        const double expected = sums.passed + (sums.squared > sums.passed / 2 ? sums.squared : 0);
        ratio += agreeing * agreeing * (double)own->length / (double)size / (expected + 1e-30) /
                 known.looks;
    }
    return rate_at(site, known, ratio * known.mean) <= pfa;
}

/* No noise scores higher than that which lies all at the peak of the reference's spectrum. */
static bool exceeds_any_noise(const peak_site *site, double pfa) {
    const double worst = bank_member_of(site->bank, site->row)->alike.worst_noise;
    return worst < 0.25 && rate_at(site, (noise_law){worst / (1 - worst), 0.5, (1 / worst - 1) / 2},
                                   site->score) <= pfa;
}

/* What is left of a strong, short burst is mostly its own distortion: a late arrival, an echo, a
 * carrier between two bins. So a close copy of the reference answers to the earlier noise alone. */
static bool is_a_close_copy(const peak_site *site, double pfa) {
    if (site->score < CLOSE_COPY / 2 || refine_peak(site).score < CLOSE_COPY)
        return false;
    const workspace space = workspace_for(site->bank, site->row, site->scratch);
    const evidence earlier = weigh_earlier_windows(site, &space);
    if (earlier.count == 0)
        return true;
    noise_law law = white_noise_law(&site->bank->plan);
    law.mean = fmax(law.mean, earlier.sum / earlier.count);
    law.freedom = 1 / (law.mean / law.looks + 1 / freedom_of(&earlier));
    return rate_at(site, law, site->score) <= pfa;
}

typedef enum { NOISE, SIGNAL, UNDECIDED } verdict;

/* A dwell's first few looks often settle it, which saves transforming the rest. */
static verdict judge_early(const peak_site *site, const evidence *own, uint32_t looks, double pfa) {
    const noise_law white = white_noise_law(&site->bank->plan);
    if (own->count == 0)
        return UNDECIDED;
    if (rate_at(site, law_of(site, own, looks), own->scores / looks) <= pfa / 4 / white.looks)
        return SIGNAL;
    const double doubt = 1 + sqrt(own->count / freedom_of(own));
    const noise_law kindest = {own->least / doubt, white.looks, white.freedom};
    return own->count >= 2 && rate_at(site, kindest, site->score) > pfa ? NOISE : UNDECIDED;
}

static bool exceeds_own_noise(const peak_site *site, double pfa) {
    const bank_plan *plan = &site->bank->plan;
    const workspace space = workspace_for(site->bank, site->row, site->scratch);
    evidence own = {0};
    for (uint32_t look = 0; look < plan->looks; look++) {
        const verdict early = judge_early(site, &own, look, pfa);
        if (early != UNDECIDED)
            return early == SIGNAL;
        weigh_look(site, &space, look, &own);
    }
    const double score = own.scores / plan->looks;
    if (own.count == 0)
        return false;
    return rate_at(site, law_of(site, &own, plan->looks), score) <= pfa ||
           exceeds_earlier_noise(site, &space, &own, score, pfa) ||
           (fmin((double)space.length / space.spread, freedom_of(&own) / own.count) < FEW_DEGREES &&
            agrees_across_the_band(site, &space, pfa));
}

bool noise_is_exceeded(const peak_site *site, double pfa) {
    return rate_at(site, white_noise_law(&site->bank->plan), site->score) <= pfa &&
           (exceeds_any_noise(site, pfa) || exceeds_own_noise(site, pfa) ||
            is_a_close_copy(site, pfa));
}
