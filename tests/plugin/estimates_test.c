/* A peak's fraction, frequency, phase, gain and SNR, against the truth and the Cramer-Rao bound. */
#include <criterion/logging.h>
#include <math.h>

#include "tests/support/trial.h"

TestSuite(estimates, .timeout = PATIENCE);

enum { SYMBOLS = 64 };

typedef struct {
    double worst_time, time_rms, worst_frequency, frequency_rms; /* in samples, and in 1 / L */
    double furthest_lag, worst_phase, gain, snr_db;
} errors;

/* Bursts of gain 2, at delays from -0.5 to 0.5 and carriers across the grid. */
static errors measure(const char *backend, size_t each, size_t bursts, double noise) {
    const size_t length = SYMBOLS * each, apart = 3 * length;
    scene signal = scene_create(120, (bursts + 1) * apart, 1, noise);
    scene_add_shaped(&signal, SYMBOLS, each);
    const double lobe = RATE / (double)length, count = (double)bursts;
    for (size_t i = 0; i < bursts; i++)
        scene_send(&signal, 0, SYMBOLS, each,
                   (double)(i * apart + length) + (double)i / count - 0.5, 2 * cexp(I),
                   2 * sin((double)i) / (double)length);
    const trial settings = {backend, .lowest = -2 * lobe, .highest = 2 * lobe};
    outcome found = trial_run(&settings, &signal);
    cr_assert_eq(found.count, bursts);
    errors all = {0};
    for (size_t i = 0; i < bursts; i++) {
        const peaktag_event *peak = &found.events[i];
        const double late =
            (double)peak->offset - (double)(i * apart + length) - ((double)i / count - 0.5);
        const double time = late + peak->fraction,
                     frequency = peak->frequency / lobe - 2 * sin((double)i);
        cr_assert_leq(fabs(peak->fraction), 0.5);
        all.worst_time = fmax(all.worst_time, fabs(time));
        all.furthest_lag = fmax(all.furthest_lag, fabs(late));
        all.worst_frequency = fmax(all.worst_frequency, fabs(frequency));
        all.worst_phase =
            fmax(all.worst_phase,
                 fabs(peak->phase - 1 - 2 * M_PI * late * 2 * sin((double)i) / (double)length));
        all.time_rms = hypot(all.time_rms, time / sqrt(count));
        all.frequency_rms = hypot(all.frequency_rms, frequency / sqrt(count));
        all.gain += peak->gain / count;
        all.snr_db += peak->snr_db / count;
    }
    outcome_free(&found);
    scene_free(&signal);
    return all;
}

ON_EVERY_BACKEND(estimates, are_unbiased_at_2_to_8_samples_a_symbol) {
    for (size_t each = 2; each <= 8; each++) {
        const errors all = measure(backend, each, 41, 1e-3);
        cr_log_info("%zu: time %.4f, frequency %.4f, phase %.3f", each, all.worst_time,
                    all.worst_frequency, all.worst_phase);
        cr_expect_lt(all.worst_time, 0.01);
        cr_expect_lt(all.furthest_lag, 0.51);
        cr_expect_lt(all.worst_frequency, 0.01);
        cr_expect_lt(all.worst_phase, 0.1);
        cr_expect_float_eq(all.gain, 2, 0.02);
    }
}

/* At 20 dB after correlation. The pulse's mean square bandwidth gives the bound on time. */
ON_FAST_BACKENDS(estimates, are_within_1_5_times_the_bound) {
    const double after = 100, beta = 0.35;
    for (size_t each = 2; each <= 8; each *= 2) {
        const double before = after / (double)(SYMBOLS * each);
        const errors all = measure(backend, each, 600, 2 / sqrt(before));
        const double bandwidth =
            sqrt(1.0 / 12 + beta * beta * (0.25 - 2 / (M_PI * M_PI))) / (double)each;
        const double time_bound = 1 / (2 * M_PI * bandwidth * sqrt(2 * after));
        const double frequency_bound = sqrt(6 / after) / (2 * M_PI);
        cr_log_info("%zu: time %.2f and frequency %.2f of the bound", each,
                    all.time_rms / time_bound, all.frequency_rms / frequency_bound);
        cr_expect_lt(all.time_rms, 1.5 * time_bound);
        cr_expect_lt(all.frequency_rms, 1.5 * frequency_bound);
        cr_expect_float_eq(all.snr_db, 10 * log10(before), 0.5);
    }
}

/* The noise is 10 dB louder in the first of 40 periods, and the code is at 10 dB in the others. */
ON_FAST_BACKENDS(estimates, one_loud_period_does_not_lower_a_dwells_snr) {
    enum { PERIOD = 4000, PERIODS = 40 };
    scene signal = scene_create(21, (size_t)(PERIODS + 1) * PERIOD, 1, 1);
    const scene_reference *code = scene_add_reference(&signal, PERIOD);
    for (size_t n = 0; n < PERIOD; n++)
        signal.samples[n] *= sqrtf(10);
    for (size_t place = 0; place < signal.count; place += PERIOD)
        scene_plant(&signal, 0, code, place, sqrt(10.0 / PERIOD), 0);
    outcome found =
        trial_run(&(trial){backend, .period_samples = PERIOD, .periods = PERIODS}, &signal);
    cr_expect_float_eq(outcome_peak_at(&found, 0)->peak_snr_db, 10 * log10(11), 0.7);
    outcome_free(&found);
    scene_free(&signal);
}

typedef struct {
    size_t length;
    double sweep;     /* in cycles a sample */
    double ramp;      /* the share of its length over which each end rises from 0 */
    double frequency; /* in 1 / L */
    double snr_db;    /* after correlation */
} chirp_kind;

/* Adds the chirp as it is sent, at a time that is not whole, by sinc interpolation. */
static void send_chirp(scene *signal, chirp_kind kind, double time) {
    enum { REACH = 200 };
    const double length = (double)kind.length, late = time - floor(time);
    const double gain = pow(10, kind.snr_db / 20) / sqrt(length) * sin(M_PI * late) / M_PI;
    for (size_t k = 0; k < kind.length; k++) {
        const double inside = fmin((double)k + 1, length - (double)k);
        const double complex sent = signal->references[0].samples[k] * gain *
                                    fmin(inside / fmax(kind.ramp * length, 1), 1) *
                                    cexp(2 * M_PI * I * kind.frequency * (double)k / length);
        float complex *nearest = signal->samples + (size_t)time + k;
        for (int n = -REACH; n <= REACH; n++)
            nearest[n] += (float complex)(sent / (n % 2 ? n - late : late - n));
    }
}

/* The worst error in the arrivals of chirps that are from half a sample early to half a one late.
 */
static double worst_chirp_time(const char *backend, chirp_kind kind) {
    enum { CHIRPS = 12 };
    const double length = (double)kind.length, rate = kind.sweep / length;
    scene signal = scene_create(77, (size_t)(CHIRPS + 1) * 4 * kind.length, 1, 1);
    const scene_reference *chirp = scene_add_reference(&signal, kind.length);
    for (size_t k = 0; k < kind.length; k++)
        chirp->samples[k] = (float complex)cexp(I * M_PI * rate * pow((double)k - length / 2, 2));
    double arrivals[CHIRPS];
    for (size_t i = 0; i < CHIRPS; i++) {
        arrivals[i] = (4 * (double)i + 2) * length + ((double)i + 0.5) / CHIRPS - 0.5;
        send_chirp(&signal, kind, arrivals[i]);
    }
    outcome found = trial_run(&(trial){backend}, &signal);
    cr_assert_eq(found.count, CHIRPS);
    double worst = 0;
    for (size_t i = 0; i < CHIRPS; i++)
        worst = fmax(worst,
                     fabs((double)found.events[i].offset + found.events[i].fraction - arrivals[i]));
    outcome_free(&found);
    scene_free(&signal);
    return worst;
}

/* The bound on the standard deviation is 0.39 / (sweep * sqrt(SNR)) samples. The narrowest chirp is
 * searched in a sub-band. */
ON_FAST_BACKENDS(estimates, a_chirp_is_timed_at_the_frequency_that_is_searched) {
    static const chirp_kind kinds[] = {{1024, 0.25}, {1024, 0.8}, {4096, 0.05}};
    for (size_t i = 0; i < 12; i++) {
        chirp_kind kind = kinds[i / 4];
        kind.ramp = i % 2 ? 0.03 : 0;
        kind.snr_db = i % 4 < 2 ? 22 : 45;
        const double bound = 0.39 / (kind.sweep * pow(10, kind.snr_db / 20));
        const double worst = worst_chirp_time(backend, kind);
        cr_expect_lt(worst, 4 * bound + 0.02, "kind %zu is %g samples off", i, worst);
    }
}

/* At the frequency that is searched, they would seem 1.8 and 0.4 samples early. */
ON_FAST_BACKENDS(estimates, a_strong_chirps_ends_show_that_it_is_off_in_frequency) {
    cr_expect_lt(worst_chirp_time(backend, (chirp_kind){1024, 0.25, 0, 0.45, 55}), 0.2);
    cr_expect_lt(worst_chirp_time(backend, (chirp_kind){256, 0.8, 0, 0.3, 55}), 0.1);
}
