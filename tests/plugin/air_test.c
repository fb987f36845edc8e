/* The default mode beside other signals: what it finds, what it says of it, and when. */
#include <criterion/logging.h>
#include <math.h>

#include "tests/support/definition.h"
#include "tests/support/probes.h"
#include "tests/support/tolerance.h"

TestSuite(air, .timeout = PATIENCE);

enum { SYMBOLS = 128, EACH = 4, LENGTH = SYMBOLS * EACH, APART = 4999, BURSTS = 40, FIRST = 700 };
#define TONE 0.0437 /* cycles a sample, within the reference's band */

static scene bursts(uint32_t channels, double db, double frequency) {
    scene signal = scene_create(300, BURSTS * APART, channels, 1);
    const scene_reference *sync = scene_add_shaped(&signal, SYMBOLS, EACH);
    for (size_t i = 0; i < BURSTS; i++)
        scene_plant(&signal, i % channels, sync, FIRST + i * APART,
                    scene_gain_for(sync, db) * cexp(I), frequency);
    return signal;
}

/* Every peak must be a burst. Returns how many there are. */
static size_t count_bursts(const scene *signal, const outcome *found, size_t within) {
    size_t count = 0;
    for (size_t i = 0; i < BURSTS; i++)
        for (const peaktag_event *peak = found->events; peak < found->events + found->count; peak++)
            count += peak->kind == PEAKTAG_EVENT_PEAK && peak->channel == i % signal->channels &&
                     peak->offset - scene_index(signal, FIRST + i * APART) + within <= 2 * within;
    cr_assert_eq(count, outcome_count(found, PEAKTAG_EVENT_PEAK), "some peaks are false");
    return count;
}

static void expect_bursts(trial settings, scene *signal, size_t within, size_t least) {
    outcome found = trial_run(&settings, signal);
    const size_t count = count_bursts(signal, &found, within);
    cr_assert_geq(count, least, "only %zu were found", count);
    outcome_free(&found);
    scene_free(signal);
}

/* An ideal filter finds 99 in 100 at 16 dB. The first is 700 samples into the stream. */
ON_EVERY_BACKEND(air, weak_bursts_are_found_beside_carriers_and_neighbours) {
    const double carriers[][2] = {{100, 0.3712}, {30, TONE}, {10, 0}, {1000, -0.21}, {0, 0}};
    for (size_t i = 0; i < sizeof carriers / sizeof *carriers; i++) {
        scene signal = bursts(1, 17, 0);
        scene_add_tone(&signal, 0, carriers[i][0], carriers[i][1]);
        if (carriers[i][0] == 0)
            scene_send(&signal, 7, signal.count / 8, 8, 0, 30, 0.3);
        expect_bursts((trial){backend}, &signal, 2, BURSTS - 1);
    }
}

ON_EVERY_BACKEND(air, each_channel_is_whitened_by_its_own_spectrum_across_gaps) {
    scene signal = bursts(2, 19, 1e-3);
    scene_add_tone(&signal, 0, 30, TONE);
    scene_add_tone(&signal, 1, 30, -0.06);
    scene_add_gap(&signal, 10 * APART, 12345);
    scene_add_gap(&signal, 12 * APART, 0);
    expect_bursts((trial){backend, .lowest = -2e3, .highest = 2e3, .push = 1777}, &signal, 2,
                  BURSTS);
}

ON_FAST_BACKENDS(air, real_samples_are_whitened) {
    scene signal = bursts(1, 23, 0.25);
    scene_add_tone(&signal, 0, 30, 0.25 + TONE);
    expect_bursts((trial){backend, "rf32", .lowest = 2.49e5, .highest = 2.51e5}, &signal, 2,
                  BURSTS);
}

ON_FAST_BACKENDS(air, what_stages_make_is_whitened) {
    scene signal = bursts(1, 20, 0);
    scene_add_tone(&signal, 0, 30, TONE);
    probe echoes = {.back = 1, .ahead = 1}, untouched = {0};
    const peaktag_stage_entry stages[] = {probe_on_samples("echoes", &echoes),
                                          probe_on_scores("plain", &untouched)};
    expect_bursts((trial){backend, .stages = stages, .stage_count = 2, .more = "remove_dc=true"},
                  &signal, 2, BURSTS);
}

/* The grid spans a station, and the first bursts are sent on top of it. */
ON_FAST_BACKENDS(air, each_part_of_a_wide_grid_has_its_own_noise) {
    scene signal = scene_create(301, BURSTS * APART, 1, 1);
    const scene_reference *sync = scene_add_shaped(&signal, 64, 16);
    scene_send(&signal, 7, signal.count / 16, 16, 0, 10, 0.1);
    for (size_t i = 0; i < BURSTS; i++)
        scene_plant(&signal, 0, sync, FIRST + i * APART, i < 10 ? 20 : scene_gain_for(sync, 19),
                    i < 10 ? 0.1 : -0.05);
    expect_bursts((trial){backend, .lowest = -1.2e5, .highest = 1.2e5}, &signal, 6, BURSTS);
}

/* A downlink that never stops is part of the steady spectrum, and its words are still found. */
ON_FAST_BACKENDS(air, a_word_is_found_in_its_own_strong_stream_on_a_wide_grid) {
    enum { WORD = 64, SAMPLES_EACH = 16, DATA = 248 };
    for (int gain = 1; gain < 200; gain *= 5) {
        scene signal = scene_create(306, BURSTS * APART, 1, 1);
        scene_add_shaped(&signal, WORD, SAMPLES_EACH);
        for (size_t i = 0; i < BURSTS; i++) {
            scene_send(&signal, 0, WORD, SAMPLES_EACH, (double)(FIRST + i * APART), gain, 0.05);
            scene_send(&signal, i + 1, DATA, SAMPLES_EACH,
                       (double)(FIRST + i * APART + WORD * SAMPLES_EACH), gain, 0.05);
        }
        expect_bursts((trial){backend, .lowest = -1e5, .highest = 1e5}, &signal, 2, BURSTS);
    }
}

/* Each period is at 4 dB. */
ON_FAST_BACKENDS(air, dwells_dig_a_code_out_from_under_a_tone) {
    enum { CODE = 1023, PERIODS = 30, DWELLS = 4, PHASE = 400 };
    scene signal = scene_create(302, (size_t)CODE * (PERIODS * DWELLS + 2), 1, 1);
    const scene_reference *code = scene_add_reference(&signal, CODE);
    for (size_t place = PHASE; place < signal.count; place += CODE)
        scene_plant(&signal, 0, code, place, scene_gain_for(code, 4), 0);
    scene_add_tone(&signal, 0, 30, TONE);
    outcome found = trial_run(&(trial){backend, .lowest = -1e3, .highest = 1e3,
                                       .period_samples = CODE, .periods = PERIODS},
                              &signal);
    cr_assert_eq(found.count, DWELLS);
    for (size_t i = 0; i < DWELLS; i++) {
        cr_expect_eq(found.events[i].offset, PHASE + i * CODE * PERIODS);
        cr_expect_float_eq(found.events[i].peak_snr_db, 10 * log10(1 + pow(10, 0.4)), 1.5);
    }
    outcome_free(&found);
    scene_free(&signal);
}

typedef struct {
    double gain, phase, late, snr_db;
} estimates;

typedef enum { CLEAR, BESIDE_A_TONE, HALF_JAMMED } air;

/* The means of bursts at 36 dB, 0.3 samples late. Scores are of the samples as they came. */
static estimates estimate(const char *backend, air kind) {
    scene signal = scene_create(303, BURSTS * APART, 1, 1);
    const double gain = scene_gain_for(scene_add_shaped(&signal, SYMBOLS, EACH), 36);
    for (size_t i = 0; i < BURSTS; i++)
        scene_send(&signal, 0, SYMBOLS, EACH, (double)(FIRST + i * APART) + 0.3, gain * cexp(I), 0);
    scene_add_tone(&signal, 0, kind == BESIDE_A_TONE ? 30 : 0, TONE);
    if (kind == HALF_JAMMED)
        scene_send(&signal, 7, signal.count / 8, 8, 0, 30, 0.085);
    outcome found = trial_run(&(trial){backend, .scores = true}, &signal);
    cr_assert_eq(count_bursts(&signal, &found, 1), BURSTS);
    definition_check(&(trial){backend}, &signal,
                     &(outcome){found.events, found.count, .info = found.info});
    for (size_t n = 0; n + LENGTH <= signal.count; n += 97)
        cr_assert(definition_agrees(&signal, 0, n, found.scores[n],
                                    definition_score(&signal, 0, signal.references, n, 0)));
    estimates mean = {0};
    for (const peaktag_event *peak = found.events; peak < found.events + BURSTS; peak++) {
        mean.gain += peak->gain / gain / BURSTS;
        mean.phase += peak->phase / BURSTS;
        mean.late += ((double)((peak->offset - FIRST + 1) % APART) - 1 + peak->fraction) / BURSTS;
        mean.snr_db += peak->peak_snr_db / BURSTS;
    }
    cr_log_info("gain %.3f, phase %.3f, late by %.3f, %.1f dB", mean.gain, mean.phase, mean.late,
                mean.snr_db);
    outcome_free(&found);
    scene_free(&signal);
    return mean;
}

/* A jammer on half of the band leaves at most half of the burst. */
ON_EVERY_BACKEND(air, estimates_are_the_bursts_own) {
    const estimates clear = estimate(backend, CLEAR), tone = estimate(backend, BESIDE_A_TONE),
                    jammed = estimate(backend, HALF_JAMMED);
    cr_expect_float_eq(clear.snr_db, 36, 0.5);
    cr_expect_float_eq(tone.gain, clear.gain, 0.01);
    cr_expect_float_eq(tone.phase, clear.phase, 0.02);
    cr_expect_float_eq(tone.late, 0.3, 0.02);
    cr_expect_float_eq(tone.snr_db, clear.snr_db, 0.5);
    cr_expect_float_eq(jammed.gain, clear.gain, 0.03);
    cr_expect_float_eq(jammed.late, 0.3, 0.05);
    cr_expect(jammed.snr_db < clear.snr_db - 2.5 && jammed.snr_db > clear.snr_db - 4.5);
}

/* The tone comes and goes, so the gains change from block to block. */
ON_FAST_BACKENDS(air, the_peaks_do_not_depend_on_the_back_end_or_the_pushes) {
    scene signal = bursts(1, 15, 0);
    for (size_t n = 0; n < signal.count; n++)
        signal.samples[n] +=
            n / 40000 % 2
                ? 0
                : (float complex)(10 * cexp(I * (double)n * floor((double)n / 40000 + 1) / 10));
    trial settings = {"backend=liquid", .pfa = 1e-4, .lowest = -2e3, .highest = 2e3};
    outcome plain = trial_run(&settings, &signal);
    cr_assert_gt(plain.count, BURSTS / 2);
    settings.backend = backend;
    for (settings.push = 333; settings.push < signal.count; settings.push *= 20) {
        settings.paced = settings.push < 1000;
        outcome found = trial_run(&settings, &signal);
        expect_same_events(&plain, &found, TOLERANCE);
        outcome_free(&found);
    }
    outcome_free(&plain);
    scene_free(&signal);
}

static peaktag_info info_with(const scene *signal, trial settings) {
    peaktag *instance = trial_open(&settings, signal);
    peaktag_info info = {.size = sizeof info};
    peaktag_get_info(instance, &info);
    peaktag_close(instance);
    return info;
}

Test(air, whitening_delays_tags_by_under_a_reference_or_1024_samples_and_only_with_a_pfa) {
    const size_t lengths[] = {8, 100, 1023, 1024, 2047, 2048, 9000, 70000};
    for (size_t i = 0; i < sizeof lengths / sizeof *lengths; i++) {
        scene signal = scene_create(304, 1, 1, 1);
        scene_add_reference(&signal, lengths[i]);
        const peaktag_info fixed = info_with(&signal, (trial){"backend=liquid", .threshold = 0.5});
        const peaktag_info whitened = info_with(&signal, (trial){"backend=liquid"});
        const uint64_t for_fit = 2 + lengths[i] / 64, unfitted = 2 * (lengths[i] - 1) + 511;
        cr_expect(fixed.delay == unfitted + for_fit && fixed.steady_delay == fixed.delay);
        const uint64_t for_secondaries = lengths[i] / 2;
        cr_expect_lt(whitened.steady_delay - unfitted - for_secondaries, max_u64(lengths[i], 1024));
        scene_free(&signal);
    }
}

/* The pulls would wait for ever if the delay were longer than it is said to be. */
ON_FAST_BACKENDS(air, samples_are_handed_on_within_the_steady_delay) {
    scene signal = bursts(1, 20, 0);
    peaktag *instance = trial_open(&(trial){backend}, &signal);
    peaktag_info info = {.size = sizeof info};
    peaktag_get_info(instance, &info);
    peaktag_event event;
    peaktag_output out = {sizeof out, &event, 1, sizeof event};
    for (size_t pushed = 0, taken = 0; pushed < 40000;) {
        peaktag_push(instance, signal.samples + pushed, 311, &taken);
        pushed += taken;
        while (pushed > info.delay && out.horizon + info.steady_delay < pushed)
            cr_assert_eq(peaktag_pull(instance, &out, PEAKTAG_FOREVER), PEAKTAG_OK);
    }
    cr_assert_gt(out.horizon, 30000);
    peaktag_close(instance);
    scene_free(&signal);
}

/* Under the tone, only a whitened search finds the bursts. */
ON_EVERY_BACKEND(air, the_rule_changes_on_the_very_lag) {
    scene signal = bursts(1, 20, 0);
    scene_add_tone(&signal, 0, 30, TONE);
    peaktag *instance = trial_open(&(trial){backend, .threshold = 0.5}, &signal);
    const size_t changes[] = {FIRST + 4 * APART - 5, FIRST + 9 * APART - 5, 12 * APART};
    for (size_t i = 0, pushed = 0, taken = 0; i < 3; i++, pushed += taken) {
        peaktag_push(instance, signal.samples + pushed, changes[i] - pushed, &taken);
        uint64_t from = 0;
        cr_assert_eq(peaktag_set(instance, i == 1 ? "threshold=0.5" : "pfa=1e-9", &from),
                     PEAKTAG_OK);
        cr_assert_eq(from, changes[i]);
    }
    peaktag_drain(instance);
    peaktag_event events[BURSTS];
    peaktag_output out = {sizeof out, events, 8, sizeof *events};
    while (peaktag_pull(instance, &out, PEAKTAG_FOREVER) == PEAKTAG_OK)
        out.events += out.event_count;
    cr_assert_eq(out.events - events, 5);
    for (size_t i = 0; i < 5; i++)
        cr_expect_leq(events[i].offset + 1 - (FIRST + (4 + i) * APART), 2);
    peaktag_close(instance);
    scene_free(&signal);
}

ON_EVERY_BACKEND(air, margins_pass_1_at_the_peaks_alone) {
    scene signal = bursts(1, 20, 0);
    signal.count = 12ULL * APART;
    scene_add_tone(&signal, 0, 30, TONE);
    peaktag *instance = trial_open(&(trial){backend, .more = "margins=true"}, &signal);
    size_t taken = 0, given = 0;
    peaktag_push(instance, signal.samples, signal.count, &taken);
    peaktag_drain(instance);
    float *margins = calloc(signal.count + 1, sizeof *margins);
    peaktag_event event;
    peaktag_output out = {sizeof out,        &event, 1, sizeof event, .max_samples = 999,
                          .margins = margins};
    while (peaktag_pull(instance, &out, PEAKTAG_FOREVER) == PEAKTAG_OK)
        out.margins += out.sample_count;
    for (size_t n = 0; n < signal.count; n++) {
        const size_t late = (n + APART + EACH - FIRST) % APART;
        cr_assert(late <= 2ULL * EACH || margins[n] < 1, "%g at %zu", margins[n], n);
        if (late == EACH) /* the threshold is at 13.2 dB */
            cr_assert_float_eq(10 * log10f(margins[n]), 6.8, 3);
        given += margins[n] > 0;
    }
    cr_assert_geq(given, (signal.count - LENGTH) / 512);
    free(margins);
    peaktag_close(instance);
    scene_free(&signal);
}

/* Pulses of half a bit, which the radio's filter rounds so that a message scores about 0.7. Other
 * messages, which share its carrier, score over half of that. */
ON_FAST_BACKENDS(air, a_blurred_on_off_message_is_found_at_any_strength) {
    enum { PULSES = 240 };
    size_t others = 0;
    for (int gain = 2; gain < 200; gain *= 3) {
        scene signal = scene_create(305, BURSTS * APART, 1, 1);
        const scene_reference *code = scene_add_reference(&signal, PULSES);
        for (size_t k = 0; k < PULSES; k++)
            code->samples[k] = k % 2 ? 1 - code->samples[k - 1] : crealf(code->samples[k]) > 0;
        for (size_t i = 0; i < 2ULL * BURSTS; i++) {
            float complex *at = signal.samples + FIRST + i / 2 * APART + i % 2 * 2000;
            for (size_t k = 0; k < PULSES; k += 2) {
                const size_t on = k + (i % 2 ? scene_below(&signal, 2) : code->samples[k] == 0);
                at[on - 1] += (float)(0.35 * gain);
                at[on] += (float)gain;
                at[on + 1] += (float)(0.45 * gain);
            }
        }
        outcome found = trial_run(&(trial){backend}, &signal);
        for (size_t i = 0; i < BURSTS; i++)
            outcome_peak_at(&found, FIRST + i * APART);
        others += found.count - BURSTS;
        outcome_free(&found);
        scene_free(&signal);
    }
    cr_expect_leq(others, 2, "%zu of the 200 other messages are taken for it", others);
}

/* The mean as docs/definition.md gives it, taken out before the search. */
ON_EVERY_BACKEND(air, remove_dc_and_swap_iq_follow_their_definition) {
    scene signal = bursts(2, 25, 0), cleaned = bursts(2, 25, 0);
    const size_t gap = 17ULL * APART + 300;
    double complex means[2] = {0};
    for (size_t i = 0; i < 2 * signal.count; i++) {
        const size_t n = i / 2, age = n < gap ? n : n - gap;
        const float complex sample = signal.samples[i] + (float)(3 + 2 * sin((double)n / 3e4));
        signal.samples[i] = I * conjf(sample);
        means[i % 2] += (sample - means[i % 2]) / fmin((double)age + 1, 32768);
        cleaned.samples[i] = (float complex)(sample - means[i % 2]);
    }
    scene_add_gap(&signal, gap, 5);
    scene_add_gap(&cleaned, gap, 5);
    trial settings = {"backend=liquid", .threshold = 0.1, .push = 1777};
    outcome wanted = trial_run(&settings, &cleaned);
    settings.backend = backend;
    settings.more = "remove_dc=true swap_iq=true";
    outcome found = trial_run(&settings, &signal);
    cr_assert_eq(count_bursts(&signal, &found, 1), BURSTS);
    expect_same_events(&wanted, &found, TOLERANCE);
    outcome_free(&wanted);
    outcome_free(&found);
    scene_free(&signal);
    scene_free(&cleaned);
}
