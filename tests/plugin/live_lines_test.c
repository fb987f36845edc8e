/* Live references beside DC, spurs and hum, which have no delay. */
#include <math.h>

#include "tests/support/broadcast.h"

TestSuite(live_lines, .timeout = PATIENCE);

enum { LENGTH = 16384, BLOCKS = 3, COUNT = BLOCKS * LENGTH, DELAY = 23 };

/* In Hz and dB. It drifts by so many times RATE / LENGTH in each block. */
static void add_line(scene *signal, uint32_t channel, double hertz, double level, double drift) {
    for (size_t n = 0; n < signal->count; n++) {
        const double turns = hertz / RATE * (double)n + drift / 2 * pow((double)n / LENGTH, 2);
        signal->samples[2 * n + channel] +=
            (float complex)(pow(10, level / 20) * cexp(2 * M_PI * I * turns + I * hertz));
    }
}

static void add_common_line(scene *signal, double hertz, double level, double drift) {
    for (uint32_t channel = 0; channel < 2; channel++)
        add_line(signal, channel, hertz, level, drift);
}

/* One event in each block at DELAY, or none at all. */
static void expect_delay(const char *backend, const char *format, scene *signal, bool is_there) {
    const trial settings = {backend, format, .lowest = -100, .highest = 100,
                            .more = broadcast_settings(LENGTH, -100, 100, "", "overlap=4")};
    outcome found = trial_run(&settings, signal);
    cr_assert_eq(found.count, is_there ? BLOCKS : 0, "%zu events", found.count);
    for (size_t i = 0; i < found.count; i++)
        cr_assert_float_eq(found.events[i].delay, DELAY, 0.1);
    outcome_free(&found);
}

static void expect_only_the_broadcast(const char *backend, const char *format, scene *signal) {
    expect_delay(backend, format, signal, false);
    broadcast_add(signal, 0, 0.5, (path){0});
    broadcast_add(signal, 1, 0.5, (path){DELAY});
    expect_delay(backend, format, signal, true);
    scene_free(signal);
}

ON_FAST_BACKENDS(live_lines, a_common_line_has_no_delay_and_hides_none) {
    const struct {
        double hertz, level, drift;
    } lines[] = {{0, -10}, {0, 40}, {31830, -13}, {31830, 60}, {-2e5, -10, 5}, {-2e5, 30, 10}};
    for (size_t i = 0; i < sizeof lines / sizeof *lines; i++) {
        scene signal = scene_create(i, COUNT, 2, 1);
        add_common_line(&signal, lines[i].hertz, lines[i].level, lines[i].drift);
        expect_only_the_broadcast(backend, "cf32", &signal);
    }
}

/* As at 16 kS/s, with 20 harmonics of 50 Hz; and at 48 kS/s, where 7 of 60 Hz are barely resolved.
 */
ON_FAST_BACKENDS(live_lines, hum_is_notched_and_a_repeating_code_is_not) {
    for (int is_dense = 0; is_dense < 2; is_dense++) {
        scene signal = scene_create(1, COUNT, 2, 1);
        for (int harmonic = 1; harmonic <= (is_dense ? 7 : 20); harmonic++)
            add_common_line(&signal, RATE * harmonic / (is_dense ? 800 : 320),
                            is_dense ? 20 - 20 * log10(harmonic) : 10, 0);
        expect_only_the_broadcast(backend, "rf32", &signal);
    }

    scene signal = scene_create(2, COUNT, 2, 1);
    const scene_reference *code = scene_add_reference(&signal, 150);
    for (size_t place = 0; place < COUNT; place += 150)
        for (uint32_t channel = 0; channel < 2; channel++)
            scene_plant(&signal, channel, code, place + (size_t)channel * DELAY, 3, 0);
    scene bare = {.count = COUNT, .channels = 2, .samples = signal.samples};
    outcome found =
        trial_run(&(trial){backend, .more = broadcast_settings(LENGTH, -50, 50, "", "")}, &bare);
    cr_assert_eq(found.count, BLOCKS);
    cr_assert_float_eq(found.events[1].delay, DELAY, 0.1);
    outcome_free(&found);
    scene_free(&signal);
}

ON_EVERY_BACKEND(live_lines, a_carrier_alone_gives_no_event) {
    for (int hertz = 0; hertz <= 31830; hertz += 31830) {
        scene signal = scene_create(3, COUNT, 2, 0);
        add_common_line(&signal, hertz, 0, 0);
        expect_delay(backend, "cf32", &signal, false);
        scene_free(&signal);
    }
}

/* The lines' levels are in dB, on the reference and on the other channel. */
static void expect_aircraft(const char *backend, const char *entry, double band, double hertz,
                            const double *levels) {
    const path paths[] = {{120, -160, -20}, {90, 140, -55}, {1}, {9, 0, -10}};
    scene signal = scene_create(4, COUNT, 2, 3e-3);
    broadcast_add(&signal, 0, band, (path){0});
    for (size_t i = 0; i < 4; i++)
        broadcast_add(&signal, 1, band, paths[i]);
    for (uint32_t channel = 0; channel < 2; channel++)
        add_line(&signal, channel, hertz, levels[channel], 0);
    const trial settings = {backend, .lowest = -200, .highest = 200,
                            .more = broadcast_settings(LENGTH, -10, 150, entry, "overlap=16")};
    outcome found = trial_run(&settings, &signal);
    cr_assert_eq(found.count, 2 * BLOCKS, "%zu at %g Hz, %g dB", found.count, hertz, *levels);
    for (const peaktag_event *peak = found.events; peak < found.events + found.count; peak++) {
        cr_assert_float_eq(peak->delay, paths[peak->stronger].delay, 0.15 / band);
        cr_assert_float_eq(20 * log10(peak->gain), paths[peak->stronger].level, 1.5);
    }
    outcome_free(&found);
    scene_free(&signal);
}

/* The last is hidden under the direct signal, until that is cancelled. */
static const double spikes[][2] = {{-26, -26}, {10, -200}, {-200, 0}, {-200, -40}};

ON_FAST_BACKENDS(live_lines, radar_sees_past_a_line_on_either_channel) {
    for (size_t i = 0; i < 4; i++)
        expect_aircraft(backend, "clutter={lags=32;};", 0.75, i % 2 ? 31830 : 0, spikes[i]);
}

Test(live_lines, swaying_clutter_leaves_no_false_echo) {
    for (size_t i = 0; i < 4; i++)
        expect_aircraft("backend=cpu", "clutter={lags=32;frequency=40;};", 0.3, 0, spikes[i]);
}
