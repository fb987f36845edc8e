/* Live references: their scores against float64, and what is found with them. */
#include <criterion/logging.h>
#include <math.h>
#include <string.h>

#include "tests/support/broadcast.h"

TestSuite(live, .timeout = PATIENCE);

#define BAND 0.75
static const path direct = {0};

static double complex sample_of(const scene *signal, uint32_t channel, long place) {
    return place >= 0 && place < (long)signal->count
               ? signal->samples[place * signal->channels + channel]
               : 0;
}

static double square_of(double complex value) {
    return creal(value * conj(value));
}

/* Of channel 1 against channel 0, as docs/live.md defines it. */
static double plain_score(const scene *signal, long block, long length, long lag, double hertz) {
    double complex sum = 0;
    double own = 0, other = 0;
    for (long k = 0; k < length; k++) {
        const double complex r = sample_of(signal, 0, block + k),
                             y = sample_of(signal, 1, block + lag + k);
        sum += y * conj(r) * cexp(-2 * M_PI * I * hertz / RATE * (double)k);
        own += square_of(r);
        other += square_of(y);
    }
    return square_of(sum) / own / other;
}

typedef struct {
    peaktag_view_setup rows;
    peaktag_picture picture;
    outcome found;
} last_map;

static last_map map_of(const trial *settings, scene *signal, uint32_t lags) {
    peaktag *instance = trial_open(settings, signal);
    const peaktag_reference named = {sizeof named, "channel0"};
    last_map made = {{sizeof made.rows, &named, 1, lags}};
    peaktag_view *view = NULL;
    cr_assert_eq(peaktag_view_open(instance, &made.rows, &view), PEAKTAG_OK);
    made.found = trial_run_on(settings, signal, instance);
    made.picture =
        (peaktag_picture){sizeof made.picture,
                          .surface = calloc((size_t)lags * made.rows.frequencies, sizeof(float))};
    cr_assert_eq(peaktag_view_paint(view, &made.picture), PEAKTAG_OK);
    peaktag_view_close(view);
    peaktag_close(instance);
    made.rows.reference = NULL;
    return made;
}

/* A grid this wide leaves one sample in a batch, and so no loss. */
ON_EVERY_BACKEND(live, every_cell_is_as_defined) {
    scene signal = scene_create(1, 610, 2, 0.5);
    broadcast_add(&signal, 0, BAND, direct);
    broadcast_add(&signal, 1, BAND, (path){-3.3, 1.3e5});
    const trial settings = {backend, .lowest = 1e4, .highest = 2.1e5, .best = true,
                            .more = broadcast_settings(201, -7, 12, "", "")};
    last_map made = map_of(&settings, &signal, 20);
    cr_assert(made.picture.block == 402 && made.picture.offset == 395 && made.picture.lags == 20);
    cr_assert(made.rows.lowest <= 1e4 && made.rows.step <= RATE / 402 &&
              made.rows.lowest + (made.rows.frequencies - 1) * made.rows.step >= 2.1e5);
    double highest = 0;
    for (uint32_t row = 0; row < made.rows.frequencies; row++) {
        for (long i = 0; i < 20; i++) {
            const double due =
                plain_score(&signal, 402, 201, i - 7, made.rows.lowest + row * made.rows.step);
            cr_assert_float_eq(made.picture.surface[row * 20 + i], due, 1e-4 * due + 1e-8);
            highest = fmax(highest, due);
        }
    }
    cr_assert_eq(made.found.count, 3);
    const peaktag_event *best = &made.found.events[2];
    cr_assert(best->kind == PEAKTAG_EVENT_BEST && best->delay == -3 && best->offset == 399 &&
              best->frame == 1);
    cr_assert_float_eq(best->score, highest, 1e-4 * highest);
    free(made.picture.surface);
    outcome_free(&made.found);
    scene_free(&signal);
}

ON_FAST_BACKENDS(live, batches_lose_no_more_than_is_stated) {
    scene signal = scene_create(2, 32768, 2, 0.1);
    broadcast_add(&signal, 0, BAND, direct);
    broadcast_add(&signal, 1, BAND, (path){5, 990});
    const trial settings = {backend, .lowest = -1e3, .highest = 1e3,
                            .more = broadcast_settings(32768, 0, 9, "", "")};
    last_map made = map_of(&settings, &signal, 10);
    const uint32_t row = (uint32_t)lround((990 - made.rows.lowest) / made.rows.step);
    const double lost =
        10 * log10(plain_score(&signal, 0, 32768, 5, made.rows.lowest + row * made.rows.step) /
                   made.picture.surface[row * 10 + 5]);
    cr_assert(lost > 0.1 && lost < 0.23, "%g dB", lost);
    cr_assert_eq(made.found.count, 1);
    const peaktag_event *peak = made.found.events;
    cr_assert_float_eq(peak->score, plain_score(&signal, 0, 32768, 5, peak->frequency), 0.005);
    free(made.picture.surface);
    outcome_free(&made.found);
    scene_free(&signal);
}

/* Gram-Schmidt over the block's copies at lags -8 ... last, where all of them are whole. */
static void take_clutter_out(scene *signal, long length, long last) {
    const long first = last, count = length - 8 - first, taps = last + 9;
    double complex *copies = malloc((size_t)((taps + 1) * count) * sizeof *copies);
    for (long i = 0; i <= taps; i++) {
        double complex *own = copies + i * count;
        for (long n = 0; n < count; n++)
            own[n] = i < taps ? sample_of(signal, 0, first + n - (i - 8))
                              : sample_of(signal, 1, first + n);
        for (const double complex *earlier = copies; earlier < own; earlier += count) {
            double complex along = 0, energy = 0;
            for (long n = 0; n < count; n++) {
                along += own[n] * conj(earlier[n]);
                energy += square_of(earlier[n]);
            }
            for (long n = 0; n < count; n++)
                own[n] -= along / energy * earlier[n];
        }
    }
    for (long n = 0; n < (long)signal->count; n++)
        signal->samples[2 * n + 1] =
            n >= first && n < first + count ? (float complex)copies[taps * count + n - first] : 0;
    free(copies);
}

ON_EVERY_BACKEND(live, clutter_is_taken_out_by_least_squares) {
    scene signal = scene_create(3, 4200, 2, 0.03);
    broadcast_add(&signal, 0, BAND, direct);
    const path paths[] = {{0.4}, {6.5, 0, -10}, {40, 0, -30}};
    for (size_t i = 0; i < 3; i++)
        broadcast_add(&signal, 1, BAND, paths[i]);
    const trial settings = {backend, .scores = true,
                            .more = broadcast_settings(4096, 0, 60, "clutter={lags=12;};", "")};
    outcome found = trial_run(&settings, &signal);
    take_clutter_out(&signal, 4096, 12);
    for (long lag = 0; lag <= 60; lag++) {
        const double due = plain_score(&signal, 0, 4096, lag, 0);
        cr_assert_float_eq(sqrtf(found.scores[2 * lag + 1]), sqrt(due), 1e-3, "at lag %ld", lag);
    }
    cr_assert(found.count == 1 && found.events->offset == 40);
    outcome_free(&found);
    scene_free(&signal);
}

static void expect_path(const peaktag_event *peak, path by, double samples, double hertz,
                        double decibels) {
    cr_assert(peak->has_delay);
    cr_assert_float_eq(peak->delay, by.delay, samples);
    cr_assert_float_eq(peak->frequency, by.frequency, hertz);
    cr_assert_float_eq(20 * log10(peak->gain), by.level, decibels);
}

ON_FAST_BACKENDS(live, time_differences_and_phases_are_found_in_every_block) {
    enum { LENGTH = 8192 };
    const path paths[] = {{17.3, 140, -6, 1}, {-61.5001, -12, 3, -2}};
    scene signal = scene_create(4, 4ULL * LENGTH, 3, 0.01);
    broadcast_add(&signal, 0, BAND, direct);
    for (uint32_t i = 0; i < 2; i++)
        broadcast_add(&signal, i + 1, BAND, paths[i]);
    const trial settings = {backend, .lowest = -200, .highest = 200,
                            .more = broadcast_settings(LENGTH, -100, 100, "step=4096;", "")};
    outcome found = trial_run(&settings, &signal);
    cr_assert_eq(found.count, 13, "one arrives before the first sample");
    for (const peaktag_event *peak = found.events; peak < found.events + found.count; peak++) {
        const path by = paths[peak->channel - 1];
        const double turned = 2 * M_PI * by.frequency / RATE * ((double)peak->offset - by.delay);
        expect_path(peak, by, 0.005, 0.5, 0.1);
        cr_assert_float_eq(remainder((double)peak->offset + peak->fraction - peak->delay, 4096), 0,
                           1e-6);
        cr_assert_float_eq(remainder(peak->phase - by.phase - turned, 2 * M_PI), 0, 0.01);
    }
    outcome_free(&found);
    scene_free(&signal);
}

static void expect_echoes(const char *backend, double band, const path *echoes, size_t count,
                          double sway) {
    enum { LENGTH = 1 << 17 };
    scene signal = scene_create(5, LENGTH, 2, 1e-3);
    broadcast_add(&signal, 0, band, direct);
    const path clutter[] = {{0.3}, {7.5, sway, -20}, {19, -0.6 * sway, -25, 1}};
    for (size_t i = 0; i < 3 + count; i++)
        broadcast_add(&signal, 1, band, i < 3 ? clutter[i] : echoes[i - 3]);
    const char *entry = sway > 0 ? "clutter={lags=32;frequency=5;};" : "clutter={lags=32;};";
    const trial settings = {backend, .lowest = -400, .highest = 400,
                            .more = broadcast_settings(LENGTH, -10, 255, entry, "overlap=16")};
    outcome found = trial_run(&settings, &signal);
    cr_assert_eq(found.count, count, "%zu echoes", found.count);
    for (const peaktag_event *peak = found.events; peak < found.events + count; peak++)
        expect_path(peak, echoes[peak->stronger], 0.04 / band, 0.3, 0.4);
    outcome_free(&found);
    scene_free(&signal);
}

static const path aircraft[] = {
    {90.4, 240, -45}, {90.4, -126, -58}, {20.7, -340, -62}, {201, 62, -70}};

ON_FAST_BACKENDS(live, echoes_70_db_down_are_found_and_no_side_lobe) {
    expect_echoes(backend, BAND, aircraft, 4, 0);
}

ON_FAST_BACKENDS(live, so_they_are_in_clutter_that_sways) {
    expect_echoes(backend, BAND, aircraft, 4, 5);
}

Test(live, so_they_are_with_a_narrow_signal) {
    expect_echoes("backend=cpu", 0.15, aircraft, 4, 0);
}

ON_FAST_BACKENDS(live, so_are_echoes_beside_a_far_stronger_one_or_the_clutter) {
    const path echoes[] = {
        {60.5, 150, -20}, {15.3, 25, -35}, {63.2, 150, -45}, {60.5, 175, -48}, {150, -40, -70}};
    expect_echoes(backend, BAND, echoes, 5, 0);
}

Test(live, the_noise_of_a_reference_makes_no_echo) {
    for (int i = 0; i < 3; i++) {
        const double band = 0.1 + 0.35 * i;
        scene signal = scene_create(6, 1 << 17, 2, 1);
        broadcast_add(&signal, 0, band, direct);
        broadcast_add(&signal, 1, band, (path){17.3});
        outcome found = trial_run(
            &(trial){"backend=cpu", .more = broadcast_settings(1 << 17, -99, 99, "", "overlap=4")},
            &signal);
        cr_assert_eq(found.count, 1);
        cr_assert_float_eq(found.events->delay, 17.3, 0.004 / band / band + 0.01);
        outcome_free(&found);
        scene_free(&signal);
    }
}

Test(live, threshold_overlap_and_spacing_keep_their_meanings) {
    scene signal = scene_create(7, 16384, 2, 0.01);
    broadcast_add(&signal, 0, BAND, direct);
    const path paths[] = {{10}, {30, 0, -6}, {90, 0, -20}};
    for (size_t i = 0; i < 3; i++)
        broadcast_add(&signal, 1, BAND, paths[i]);
    const struct {
        const char *settings;
        size_t count;
        uint64_t last;
    } cases[] = {{"", 1, 10},           {"overlap=2", 2, 30},      {"overlap=9", 3, 90},
                 {"spacing=40", 2, 90}, {"threshold=0.77", 1, 10}, {"threshold=0.82", 0}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        outcome found =
            trial_run(&(trial){"backend=cpu",
                               .more = broadcast_settings(16384, 0, 99, "", cases[i].settings)},
                      &signal);
        cr_assert_eq(found.count, cases[i].count, "with %s", cases[i].settings);
        cr_assert(found.count == 0 || found.events[found.count - 1].offset == cases[i].last);
        outcome_free(&found);
    }
    scene_free(&signal);
}

/* Each channel has noise of its own, with the same spectrum or the same bursts. */
static void expect_pfa(double pole, double bursts, const char *format, double hertz) {
    scene signal = scene_create(8, 1 << 20, 2, 1);
    for (size_t i = 2; i < 2 * signal.count; i++)
        signal.samples[i] += (float)pole * signal.samples[i - 2];
    for (size_t i = 0; i < 2 * signal.count; i++)
        signal.samples[i] *= (float)(i / 1024 % 10 == 3 ? bursts : 1) / 256;
    const trial settings = {"backend=cpu",    format,
                            .pfa = 5e-5,      .lowest = -hertz,
                            .highest = hertz, .more = broadcast_settings(2048, -50, 50, "", "")};
    outcome found = trial_run(&settings, &signal);
    const double share = (double)found.count / (5e-5 * (double)signal.count);
    cr_log_info("pole %g, bursts %g, %s, %g Hz: %.2f of pfa", pole, bursts, format, hertz, share);
    cr_expect(share < 1.6 && share > (*format == 'r' ? -1 : 0.2), "%.2f of pfa", share);
    outcome_free(&found);
    scene_free(&signal);
}

Test(live, false_peaks_keep_to_pfa) {
    for (int hertz = 0; hertz <= 4000; hertz += 4000) {
        expect_pfa(0, 1, "cf32", hertz);
        expect_pfa(0.9, 1, "ci16", hertz);
        expect_pfa(0, 30, "cf32", hertz);
        expect_pfa(0, 1, "rf32", hertz);
    }
}

/* The ring goes round, blocks are counted across the gaps, and a stored reference is found too. */
ON_FAST_BACKENDS(live, events_do_not_depend_on_the_pushes_or_the_back_end) {
    scene signal = scene_create(9, 150000, 2, 0.002);
    broadcast_add(&signal, 0, BAND, (path){.level = -20});
    broadcast_add(&signal, 1, BAND, (path){2, 0, -20});
    broadcast_add(&signal, 1, BAND, (path){-24.2, 900, -40});
    for (size_t i = 0; i < 2 * signal.count; i++)
        signal.samples[i] += 0.05F;
    scene_plant(&signal, 0, scene_add_reference(&signal, 100), 4500, 0.5, 0);
    scene_add_gap(&signal, 5000, 3000);
    scene_add_gap(&signal, 5100, 0);
    const char *formats[] = {"cf32", "ci16"};
    for (size_t i = 0; i < 2; i++) {
        signal.samples[2 * 30000 + 1] = signal.samples[2 * 10] = i == 0 ? NAN : 0;
        trial settings = {"backend=cpu threads=1",
                          formats[i],
                          .history = 1,
                          .lowest = -1e3,
                          .highest = 1e3,
                          .more = broadcast_settings(4096, -30, 30, "clutter={lags=4;};",
                                                     "remove_dc=true overlap=3")};
        outcome whole = trial_run(&settings, &signal);
        cr_assert_geq(whole.count, 35 + 2 + 1);
        cr_assert_eq(outcome_peak_at(&whole, 4500)->has_delay, 0);
        cr_assert_eq(outcome_peak_at(&whole, 8192 - 24)->channel, 1);
        signal.samples[2 * 30000 + 1] = signal.samples[2 * 10] = i == 0 ? NAN : 0;
        settings.backend = backend;
        settings.push = 777;
        settings.paced = true;
        outcome parts = trial_run(&settings, &signal);
        expect_same_echoes(&whole, &parts);
        cr_assert_eq(parts.info.non_finite, i == 0 ? 2 : 0);
        outcome_free(&whole);
        outcome_free(&parts);
    }
    scene_free(&signal);
}

Test(live, samples_are_handed_on_within_the_steady_delay) {
    scene signal = scene_create(10, 40000, 2, 0.1);
    peaktag *instance = trial_open(
        &(trial){"backend=cpu", .more = broadcast_settings(4096, -900, 900, "", "")}, &signal);
    peaktag_info info = {.size = sizeof info};
    peaktag_get_info(instance, &info);
    peaktag_event event;
    peaktag_output out = {sizeof out, &event, 1, sizeof event};
    cr_assert_geq(info.steady_delay, 900 + 4096 + 900 - 1);
    for (size_t pushed = 0, taken = 0; pushed + 311 <= signal.count;) {
        peaktag_push(instance, signal.samples + 2 * pushed, 311, &taken);
        pushed += taken;
        while (out.horizon + info.steady_delay < pushed)
            cr_assert_eq(peaktag_pull(instance, &out, PEAKTAG_FOREVER), PEAKTAG_OK);
    }
    cr_assert_gt(out.horizon, 30000);
    peaktag_close(instance);
    scene_free(&signal);
}

ON_EVERY_BACKEND(live, silence_and_a_perfect_copy_give_no_events) {
    for (int silent = 0; silent < 3; silent++) {
        scene signal = scene_create(10, 9000, 2, 0);
        for (int channel = 0; channel < 2; channel++)
            if (channel != silent)
                broadcast_add(&signal, (uint32_t)channel, BAND, direct);
        for (int best = 0; best < (silent < 2 ? 2 : 1); best++) {
            const trial settings = {backend, .best = best, .scores = !best,
                                    .more =
                                        broadcast_settings(4096, -5, 40, "clutter={lags=4;};", "")};
            outcome found = trial_run(&settings, &signal);
            cr_assert_eq(found.count, 0);
            for (size_t i = 0; !best && i < 2 * signal.count; i++)
                if (!isfinite(found.scores[i]))
                    cr_assert_fail("score %zu is not finite", i);
            outcome_free(&found);
        }
        scene_free(&signal);
    }
}

Test(live, a_live_reference_is_numbered_and_cannot_change) {
    scene signal = scene_create(11, 10, 2, 1);
    scene_add_reference(&signal, 32);
    peaktag *instance = trial_open(
        &(trial){"backend=cpu", .more = broadcast_settings(100, 0, 5, "name=\"a\";", "")}, &signal);
    const char *name = NULL;
    float samples[2] = {1, 1};
    size_t length = 1;
    cr_assert_eq(peaktag_get_reference(instance, 1, &name, samples, &length), PEAKTAG_OK);
    cr_assert(strcmp(name, "a") == 0 && length == 100 && samples[0] == 0);
    expect_error(
        peaktag_set_reference(instance, &(peaktag_reference){sizeof(peaktag_reference), "a"}, NULL),
        PEAKTAG_ERROR_SETTINGS, "is a live reference");
    peaktag_close(instance);
    scene_free(&signal);
}
