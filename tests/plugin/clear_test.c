/* The three properties of the decision, over drawn references, levels and surroundings. DRAWS sets
 * how many; a failure names its seed. */
#include <math.h>
#include <string.h>

#include "tests/support/trial.h"

TestSuite(clear, .timeout = 5 * PATIENCE);

enum { BURSTS = 8 };
enum { QPSK, BPSK, ON_OFF, FSK, CHIRP, PREAMBLE_AND_WORD, BEEP, GAUSSIAN_PULSE, SHAPES };
enum { NOISE_ALONE, CARRIER, PACKETS_BETWEEN, IN_PACKETS, BACK_TO_BACK, SURROUNDINGS };

/* Each draw opens several instances, which takes a GPU far longer than the search. */
static uint64_t draws(const char *backend, uint64_t usual) {
    const char *asked = getenv("DRAWS");
    return asked ? strtoull(asked, NULL, 10) : strstr(backend, "cuda") ? SHAPES : usual;
}

typedef struct {
    uint64_t seed;
    int shape, surroundings;
    size_t symbols, each; /* samples a symbol */
} drawn;

/* Every shape meets every kind of surroundings in 40 seeds. */
static drawn draw(uint64_t seed) {
    scene random = {.random = seed << 16};
    return (drawn){seed, (int)(seed % SHAPES), (int)(seed % SURROUNDINGS),
                   32 + scene_below(&random, 200), 1 + scene_below(&random, 6)};
}

static size_t length_of(drawn kind) {
    return kind.symbols * kind.each;
}

/* Beeps and pulses carry no symbols, so another of their kind would be a copy. */
static bool has_symbols(drawn kind) {
    return kind.shape != CHIRP && kind.shape < BEEP;
}

/* Adds a waveform of that shape with random symbols. */
static void modulate(drawn kind, scene *random, bool has_preamble, double gain,
                     float complex *out) {
    const double length = (double)length_of(kind);
    double phase = 0;
    size_t symbol = 0;
    for (size_t k = 0; k < length_of(kind); k++) {
        if (k % kind.each == 0)
            symbol =
                has_preamble && (double)k < length / 2 ? k / kind.each : scene_below(random, 4);
        const double bit = symbol % 2 ? 1 : -1, time = (double)k / length - 0.5;
        phase += bit * M_PI / 2 / (double)kind.each;
        const double complex values[SHAPES] = {
            [QPSK] = cexp(I * M_PI / 2 * (double)symbol),
            [BPSK] = bit,
            [ON_OFF] = (1 + bit) / M_SQRT2,
            [FSK] = cexp(I * phase),
            [CHIRP] = cexp(I * M_PI * time * time * (double)kind.symbols * 0.8),
            [PREAMBLE_AND_WORD] = bit,
            [BEEP] = cexp(I * 0.3 * (double)k),
            [GAUSSIAN_PULSE] = 2 * exp(-25 * time * time)};
        out[k] += (float complex)(gain * values[kind.shape]);
    }
}

static size_t place_of(drawn kind, size_t burst) {
    const bool touch = kind.surroundings == BACK_TO_BACK && kind.shape < BEEP;
    return touch ? burst * length_of(kind)
                 : 4 * length_of(kind) + burst * (9 * length_of(kind) + 77);
}

/* Bursts with a power of 1, and that SNR after correlation. With a gain of 0, only what lies about.
 */
static scene surrounded(drawn kind, double snr_db, double gain) {
    const size_t length = length_of(kind);
    const double noise = sqrt((double)length * pow(10, -snr_db / 10));
    scene signal = scene_create(kind.seed, place_of(kind, BURSTS), 1, noise);
    scene random = {.random = kind.seed << 32};
    const scene_reference *sent = scene_add_reference(&signal, length);
    memset(sent->samples, 0, length * sizeof *sent->samples);
    modulate(kind, &random, kind.shape == PREAMBLE_AND_WORD, 1, sent->samples);
    for (size_t i = 0; i < BURSTS; i++) {
        float complex *at = signal.samples + place_of(kind, i);
        scene_plant(&signal, 0, sent, place_of(kind, i), gain, 0);
        if (has_symbols(kind) && kind.surroundings == PACKETS_BETWEEN)
            modulate(kind, &random, false, 3, at - 5 * length / 2);
        for (int n = -4; has_symbols(kind) && kind.surroundings == IN_PACKETS && n < 5; n++)
            if (n != 0)
                modulate(kind, &random, false, 1, at + n * (ptrdiff_t)length);
    }
    for (size_t n = 0; kind.surroundings == CARRIER && n < signal.count; n++)
        signal.samples[n] += (float complex)(10 * noise * cexp(I * 2.5 * (double)n));
    return signal;
}

/* A pulse's peak is broad, so noise moves it. */
static size_t found_of(const char *backend, drawn kind, double snr_db) {
    scene signal = surrounded(kind, snr_db, 1);
    outcome found = trial_run(&(trial){backend}, &signal);
    const int64_t reach = (int64_t)(kind.shape < BEEP ? kind.each : length_of(kind) / 8);
    size_t count = 0;
    for (size_t i = 0; i < BURSTS; i++) {
        bool is_there = false;
        for (const peaktag_event *each = found.events; each < found.events + found.count; each++)
            is_there |= llabs((int64_t)(each->offset - place_of(kind, i))) <= reach;
        count += is_there;
    }
    outcome_free(&found);
    scene_free(&signal);
    return count;
}

/* Each test of significance may lose one burst in 740, so one loss in 100 is allowed. */
ON_FAST_BACKENDS(clear, a_stronger_burst_is_never_lost) {
    size_t lost = 0, sent = 0;
    for (uint64_t seed = 1; seed <= draws(backend, 40); seed++) {
        const drawn kind = draw(seed);
        size_t most = 0;
        for (int snr_db = 18 + (int)(seed % 6); snr_db < 66; snr_db += 6, sent += BURSTS) {
            const size_t count = found_of(backend, kind, snr_db);
            most = count > most ? count : most;
            lost += most - count;
            cr_expect_leq(most - count, 1, "seed %lu: %zu at %d dB, and %zu when weaker", seed,
                          count, snr_db, most);
        }
        cr_expect_eq(most, BURSTS, "seed %lu", seed);
    }
    cr_expect_leq(lost, sent / 100);
}

ON_EVERY_BACKEND(clear, a_clean_copy_is_never_hidden) {
    for (uint64_t seed = 1; seed <= draws(backend, 80); seed++) {
        const drawn kind = draw(seed);
        const double snr_db = 10 * log10((double)length_of(kind)) + 15 + (double)(seed % 7) * 10;
        const size_t count = found_of(backend, kind, snr_db);
        cr_expect_eq(count, BURSTS, "seed %lu: %zu found, of shape %d in %d, %zu x %zu samples",
                     seed, count, kind.shape, kind.surroundings, kind.symbols, kind.each);
    }
}

ON_FAST_BACKENDS(clear, a_lower_pfa_never_gives_more_false_peaks) {
    size_t at_highest = 0, at_lowest = 0;
    for (uint64_t seed = 1; seed <= draws(backend, 40); seed++) {
        scene signal = surrounded(draw(seed), 20 + (double)(seed % 3) * 15, 0);
        size_t before = SIZE_MAX;
        for (int exponent = 3; exponent <= 15; exponent += 3) {
            outcome found = trial_run(&(trial){backend, .pfa = pow(10, -exponent)}, &signal);
            cr_expect_leq(found.count, before, "seed %lu at 1e-%d", seed, exponent);
            before = found.count;
            at_highest += exponent == 3 ? found.count : 0;
            outcome_free(&found);
        }
        at_lowest += before;
        scene_free(&signal);
    }
    cr_expect_gt(at_highest, draws(backend, 40));
    cr_expect_leq(at_lowest, at_highest / 100, "%zu of %zu stay", at_lowest, at_highest);
}

/* On a busy channel, whitening attenuates the traffic's own spectrum. */
ON_EVERY_BACKEND(clear, copies_on_a_busy_channel_do_not_depend_on_the_pushes) {
    for (uint64_t seed = IN_PACKETS; seed < 40; seed += SURROUNDINGS) {
        scene signal = surrounded(draw(seed), 50, 1);
        outcome whole = trial_run(&(trial){"backend=cpu"}, &signal);
        outcome paced =
            trial_run(&(trial){backend, .push = 300 + 17 * seed, .paced = true}, &signal);
        cr_expect_geq(whole.count, BURSTS);
        expect_same_events(&whole, &paced, 1e-4);
        outcome_free(&whole);
        outcome_free(&paced);
        scene_free(&signal);
    }
}

/* Four strong codes repeat with the dwell's period, and are not among the references. */
ON_FAST_BACKENDS(clear, unlisted_signals_raise_no_false_peak_in_a_dwell_and_hide_no_true_one) {
    enum { PERIOD = 1000, PERIODS = 50, ABSENT = 12, UNLISTED = 4 };
    scene signal = scene_create(7, (size_t)(PERIODS + 1) * PERIOD, 1, 1);
    scene others = scene_create(8, 0, 1, 0);
    for (size_t i = 0; i <= ABSENT; i++)
        scene_add_reference(&signal, PERIOD);
    for (size_t i = 0; i < UNLISTED; i++)
        scene_add_reference(&others, PERIOD);
    for (size_t place = 0; place < signal.count; place += PERIOD) {
        scene_plant(&signal, 0, signal.references, place + 123, 0.13, 0);
        for (size_t i = 0; i < UNLISTED; i++)
            scene_plant(&signal, 0, &others.references[i], place, 0.3, 0);
    }
    outcome found =
        trial_run(&(trial){backend, .period_samples = PERIOD, .periods = PERIODS}, &signal);
    cr_expect_eq(found.count, 1, "%zu peaks", found.count);
    outcome_peak_at(&found, 123);
    outcome_free(&found);
    scene_free(&others);
    scene_free(&signal);
}

/* Its snapshots have more bins than the whitening filter. */
ON_FAST_BACKENDS(clear, a_very_long_reference_keeps_its_threshold_in_a_dwell) {
    enum { PERIOD = 70000 };
    scene signal = scene_create(9, (size_t)3 * PERIOD, 1, 1);
    const scene_reference *code = scene_add_reference(&signal, PERIOD);
    scene_add_reference(&signal, PERIOD);
    for (size_t place = 50; place < signal.count; place += PERIOD)
        scene_plant(&signal, 0, code, place, 0.03, 0);
    outcome found = trial_run(&(trial){backend, .period_samples = PERIOD, .periods = 2}, &signal);
    cr_expect_eq(found.count, 1, "%zu peaks", found.count);
    outcome_peak_at(&found, 50);
    outcome_free(&found);
    scene_free(&signal);
}
