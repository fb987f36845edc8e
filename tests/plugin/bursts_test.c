/* The samples that come with each peak; and references that have several forms. */
#include <math.h>
#include <string.h>

#include "tests/support/trial.h"

TestSuite(bursts, .timeout = PATIENCE);

static const float complex *burst_of(const outcome *found, size_t number) {
    return found->bursts + number * found->info.burst_length;
}

static void expect_cuts(const char *backend, const char *more, uint32_t length) {
    const size_t places[] = {3, 5000, 5300, 9900, 10020, 150000, 199800};
    scene signal = scene_create(160, 200000, 2, 0.1);
    scene_add_reference(&signal, 100);
    for (size_t i = 0; i < 7; i++)
        scene_plant(&signal, i % 2, signal.references, places[i], 1, 0);
    scene_add_gap(&signal, 10000, 77);
    outcome found = trial_run(
        &(trial){backend, .history = 1, .more = more, .push = 3001, .paced = true}, &signal);
    cr_assert_eq(found.count, 8);
    for (size_t i = 0, peak = 0; i < found.count; i++) {
        const peaktag_event *event = &found.events[i];
        if (event->kind == PEAKTAG_EVENT_GAP) {
            cr_assert_eq(event->burst_length, 0);
            continue;
        }
        const size_t place = places[peak++], begin = place < 10000 ? 0 : 10000;
        const size_t first = place < begin + 50 ? begin : place - 50;
        const size_t end = (size_t)fmin((double)(place + length - 50), begin ? 200000 : 10000);
        cr_assert(event->burst_offset == scene_index(&signal, first) &&
                      event->burst_length == end - first &&
                      event->burst_is_short == (end - first < length),
                  "at %zu", place);
        for (size_t n = first; n < end; n++)
            if (burst_of(&found, i)[n - first] != signal.samples[2 * n + event->channel])
                cr_assert_fail("the burst at %zu is wrong at %zu", place, n);
    }
    outcome_free(&found);
    scene_free(&signal);
}

ON_EVERY_BACKEND(bursts, are_the_samples_up_to_a_gap_or_an_end) {
    expect_cuts(backend, "burst.before=50 burst.length=1000", 1000);
    expect_cuts(backend, "burst.before=50 burst.length=60000", 60000);
}

Test(bursts, so_long_that_one_waits_at_a_time_hold_the_stream_back) {
    expect_cuts("backend=cpu", "burst.before=50 burst.length=4200000", 4200000);
}

Test(bursts, are_fetched_from_device_input_on_cuda) {
    require_backend("backend=cuda");
    expect_cuts("backend=cuda cuda.input=device", "burst.before=50 burst.length=60000", 60000);
}

/* The reference lies off the middle of the band, so a fraction of a sample rotates its phase. */
static void expect_corrected(const char *backend, const char *more, double threshold) {
    enum { SYMBOLS = 128, EACH = 4, LENGTH = SYMBOLS * EACH, APART = 3000 };
    const double shift = 0.2;
    scene signal = scene_create(161, 12 * APART, 1, 1e-3);
    const scene_reference *sync = scene_add_shaped(&signal, SYMBOLS, EACH);
    for (size_t k = 0; k < LENGTH; k++)
        sync->samples[k] *= (float complex)cexp(2 * M_PI * I * shift * (double)k);
    for (int i = 1; i < 11; i++)
        scene_send(&signal, 0, SYMBOLS, EACH, i * APART + 0.09 * i - 0.49, 0.2 * i * cexp(I * i),
                   shift + 2e-3 * sin(i));
    for (size_t n = 0; strstr(more, "swap_iq") && n < signal.count; n++)
        signal.samples[n] = I * conjf(signal.samples[n]);
    const trial settings = {backend, .threshold = threshold, .lowest = -3e3, .highest = 3e3,
                            .more = more};
    outcome found = trial_run(&settings, &signal);
    cr_assert_eq(found.count, 10);
    for (size_t i = 0; i < found.count; i++) {
        double error = 0, energy = 0;
        for (size_t k = 0; k < LENGTH; k++) {
            error += pow(cabsf(burst_of(&found, i)[20 + k] - sync->samples[k]), 2);
            energy += pow(cabsf(sync->samples[k]), 2);
        }
        cr_expect_lt(sqrt(error / energy), threshold > 0 ? 0.04 : 0.015, "burst %zu: %g", i,
                     sqrt(error / energy));
    }
    outcome_free(&found);
    scene_free(&signal);
}

ON_FAST_BACKENDS(bursts, come_out_as_they_were_sent_when_corrected) {
    const char *more = "burst.before=20 burst.length=600 burst.correct=true";
    expect_corrected(backend, more, 0);
    expect_corrected(backend, more, 0.5);
    expect_corrected(
        backend, "burst.before=20 burst.length=600 burst.correct=true swap_iq=true remove_dc=true",
        0);
}

static void send_fsk(scene *signal, size_t place, double deviation) {
    double phase = 0;
    for (size_t k = 0; k < 32 * 20; k++) {
        signal->samples[place + k] += (float complex)cexp(I * phase);
        phase += (0xFDD4E902U >> (31 - k / 20) & 1 ? 2 : -2) * M_PI * deviation / RATE;
    }
}

ON_FAST_BACKENDS(bursts, a_range_of_deviations_is_one_reference) {
    scene signal = scene_create(162, 70000, 1, 0.1);
    for (size_t i = 0; i <= 20; i++)
        send_fsk(&signal, 3000 * (i + 1), 20e3 + 1e3 * (double)i);
    trial settings = {backend,
                      .more = "references=({name=\"w\";waveform=\"sync-word\";hex=\"fdd4e902\";"
                              "symbol_rate=5e4;modulation=\"fsk\";deviation={min=2e4;max=4e4;};})"};
    for (int mode = 0; mode < 2; mode++) {
        settings.threshold = 0.5 * mode;
        peaktag *instance = trial_open(&settings, &signal);
        outcome found = trial_run_on(&settings, &signal, instance);
        cr_assert(found.count == 21 && found.info.references == 1, "%zu", found.count);
        for (size_t i = 0; i < found.count; i++) {
            cr_assert(llabs((int64_t)(found.events[i].offset - 3000 * (i + 1))) <= 2);
            cr_assert(found.events[i].score > 0.89 && strcmp(found.events[i].reference, "w") == 0);
        }
        outcome_free(&found);
        const peaktag_reference gone = {sizeof gone, "w"};
        cr_assert(peaktag_set_reference(instance, &gone, NULL) == 0 &&
                  peaktag_reset(instance) == 0);
        found = trial_run_on(&settings, &signal, instance);
        cr_assert_eq(found.count, 0);
        peaktag_close(instance);
    }
    scene_free(&signal);
}
