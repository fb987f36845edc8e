/* The screen changes the cost and never the events. `make test-screen` runs these on many more
 * bursts. */
#include <criterion/logging.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "tests/support/trial.h"

TestSuite(screen, .timeout = 6 * PATIENCE);

enum { REFERENCES = 32, FREQUENCIES = 11 };

typedef struct {
    size_t symbols, samples_each;
    size_t apart; /* for one reference's bursts, which are then in different segments */
    uint32_t periods;
    bool crowded; /* with bursts 60 dB stronger, clicks, and a jammer in the middle of the band */
} burst_kind;

static unsigned long from_environment(const char *name, unsigned long otherwise) {
    const char *text = getenv(name);
    return text ? strtoul(text, NULL, 10) : otherwise;
}

static void add_crowd(scene *signal, burst_kind kind) {
    const size_t length = signal->references->length;
    const double pole = 1 - 0.05 / (double)kind.samples_each;
    double complex jammer = 0;
    for (size_t n = 0; n < signal->count; n++) {
        jammer = pole * jammer + (1 - pole) * 3 * scene_gaussian(signal);
        signal->samples[n] += (float complex)jammer;
    }
    for (size_t n = 0; n + 9 * kind.apart < signal->count; n += 9 * kind.apart) {
        scene_plant(signal, 0, signal->references, n + scene_below(signal, kind.apart),
                    5000 / sqrt((double)length), 0);
        signal->samples[n + scene_below(signal, 9 * kind.apart)] +=
            (float)(100 * scene_uniform(signal));
    }
}

/* About half of the bursts pass. Returns how many there are. */
static size_t add_bursts(scene *signal, burst_kind kind, const trial *settings) {
    const size_t length = signal->references->length, periods = kind.periods ? kind.periods : 1;
    const double each = 25.0 / (double)periods,
                 others = each * REFERENCES * (double)kind.samples_each / (double)kind.apart;
    const double amplitude = sqrt(each / (1 - others) / (double)length);
    size_t count = 0;
    for (size_t first = 0; first + 2 * kind.apart * periods < signal->count;
         first += kind.apart * periods) {
        for (size_t i = 0; i < REFERENCES; i++, count++) {
            const size_t place =
                first + scene_below(signal, kind.apart - (kind.periods ? 0 : length));
            const double frequency = (2 * scene_uniform(signal) - 1) * settings->highest / RATE;
            for (size_t period = 0; period < periods; period++)
                scene_plant(signal, 0, &signal->references[i], place + period * kind.apart,
                            amplitude, frequency);
        }
    }
    return count;
}

/* Rounding may move a peak to a neighbour that ties with it. */
static size_t count_lost(const outcome *wanted, const outcome *found, uint64_t leeway) {
    size_t lost = 0;
    const peaktag_event *from = found->events, *end = from + found->count;
    for (const peaktag_event *event = wanted->events; event < wanted->events + wanted->count;
         event++) {
        while (from < end && from->offset + leeway < event->offset)
            from++;
        const peaktag_event *same = from;
        while (same < end && same->offset <= event->offset + leeway &&
               strcmp(same->reference, event->reference) != 0)
            same++;
        lost += same == end || same->offset > event->offset + leeway;
    }
    return lost;
}

static outcome run_screened(const trial *settings, scene *signal) {
    char plan[8192];
    peaktag *instance = trial_open(settings, signal);
    peaktag_describe(instance, plan, sizeof plan);
    if (!strstr(plan, "screened") && strstr(settings->backend, "cuda") &&
        (!getenv("REQUIRE_GPU") || getenv("PEAKTAG_SMALL_CARD")))
        cr_skip_test("this card has no screen");
    const bool is_long = signal->references->length > 4096;
    cr_assert(strstr(plan, is_long ? "screened in" : "screened on"), "%s", plan);
    const outcome found = trial_run_on(settings, signal, instance);
    peaktag_close(instance);
    return found;
}

/* The two runs cut their segments in different places, so the screened one is allowed the rounding
 * of a CFAR threshold: 4e-4 of it. */
static void expect_no_loss(const char *backend, burst_kind kind) {
    const size_t length = kind.symbols * kind.samples_each,
                 rounds = from_environment("SCREEN_ROUNDS", 0);
    const double reach = (FREQUENCIES - 1) * RATE / 4 / (double)length;
    const trial on = {backend,
                      .pfa = 1.01e-9,
                      .lowest = -reach,
                      .highest = reach,
                      .period_samples = kind.periods ? (double)kind.apart : 0,
                      .periods = kind.periods};
    trial off = on;
    off.pfa = 1e-9;
    off.more = "screen=false";
    size_t bursts = 0, passing = 0;
    for (size_t round = 0; round < (rounds ? rounds : 1); round++) {
        scene signal = scene_create(from_environment("SCREEN_SEED", 0) * 1000000 + round,
                                    rounds ? 1 << 24 : 1 << 20, 1, 1);
        for (size_t i = 0; i < REFERENCES; i++)
            kind.samples_each > 1 ? scene_add_shaped(&signal, kind.symbols, kind.samples_each)
                                  : scene_add_reference(&signal, length);
        bursts += add_bursts(&signal, kind, &on);
        if (kind.crowded)
            add_crowd(&signal, kind);
        outcome plain = trial_run(&off, &signal), screened = run_screened(&on, &signal);
        cr_assert_eq(count_lost(&plain, &screened, kind.samples_each), 0);
        cr_assert_leq(count_lost(&screened, &plain, kind.samples_each), 2 + plain.count / 100);
        passing += plain.count;
        outcome_free(&plain);
        outcome_free(&screened);
        scene_free(&signal);
    }
    cr_log_info("%zu symbols of %zu samples: none lost of the %zu that pass, among %zu bursts",
                kind.symbols, kind.samples_each, passing, bursts);
    cr_assert(passing > bursts / 20 && passing < bursts * 9 / 10, "%zu of %zu", passing, bursts);
}

#define KIND(name, label, ...)                                                                     \
    Test(screen, name##_on_##label) {                                                              \
        require_backend("backend=" #label);                                                        \
        expect_no_loss("backend=" #label, (burst_kind){__VA_ARGS__});                              \
    }
#define KIND_ON_BOTH(name, ...) KIND(name, cuda, __VA_ARGS__) KIND(name, cpu, __VA_ARGS__)

KIND_ON_BOTH(loses_no_flat_burst, 256, 1, 4096)
KIND_ON_BOTH(loses_no_flat_burst_in_a_crowd, 256, 1, 4096, .crowded = true)
KIND(loses_no_flat_dwell, cuda, 1000, 1, 2000, .periods = 3)
KIND(loses_no_long_burst, cuda, 20000, 1, 24000)
KIND(loses_no_long_burst_in_a_crowd, cuda, 20000, 1, 24000, .crowded = true)
KIND(loses_no_long_dwell, cuda, 12000, 1, 12000, .periods = 3)
KIND_ON_BOTH(loses_no_shaped_burst, 256, 4, 8192)
KIND_ON_BOTH(loses_no_shaped_burst_in_a_crowd, 256, 4, 8192, .crowded = true)
KIND_ON_BOTH(loses_no_narrow_burst, 56, 32, 32768)
KIND_ON_BOTH(loses_no_narrow_burst_in_a_crowd, 56, 32, 32768, .crowded = true)
KIND_ON_BOTH(loses_no_narrow_dwell, 256, 8, 8192, .periods = 3)

/* At this lag, all of its bins have one size and few phases. A much longer one's power would
 * overflow, which keeps its row FFT anyway. */
Test(screen, keeps_a_clean_chirp_just_over_a_threshold) {
    enum { LENGTH = 6144, LAG = 1024 };
    require_backend("backend=cuda");
    scene signal = scene_create(8, LENGTH + 2 * LAG, 1, 0);
    for (size_t i = 0; i < REFERENCES; i++)
        scene_add_reference(&signal, LENGTH);
    for (size_t k = 0; k < LENGTH; k++)
        signal.references->samples[k] = (float complex)cexp(I * M_PI * (double)(k * k) / LENGTH);
    for (size_t n = 0; n < signal.count; n++)
        signal.samples[n] = signal.references->samples[(n + LENGTH - LAG) % LENGTH];
    const double step = 0x1p-16 * RATE; /* so that the grid starts at exactly 0 */
    const trial settings = {"backend=cuda", .highest = 6 * step, .step = step, .threshold = 0.99,
                            .more = "fft_size=32768"};
    outcome found = run_screened(&settings, &signal);
    cr_assert_eq(found.count, 1);
    cr_assert_float_eq(found.events->score, 1, 1e-3);
    outcome_free(&found);
    scene_free(&signal);
}

/* A GPU starts with room for a few lag frames' candidates, and runs a job again if it has more. */
ON_FAST_BACKENDS(screen, a_job_full_of_peaks_loses_none) {
    scene signal = scene_create(7, 400000, 1, 1);
    for (size_t i = 0; i < REFERENCES; i++)
        scene_add_shaped(&signal, 16, 4);
    trial settings = {backend, .lowest = -2e4, .highest = 2e4, .threshold = 0.4, .frame = 16384};
    for (size_t n = 0; n + 64 < signal.count; n += 100)
        scene_plant(&signal, 0, &signal.references[n / 100 % REFERENCES], n, 3, 0);
    outcome screened = trial_run(&settings, &signal);
    settings.more = "screen=false";
    outcome plain = trial_run(&settings, &signal);
    cr_assert_geq(plain.count, 3999);
    expect_same_events(&screened, &plain, 1e-4);
    outcome_free(&screened);
    outcome_free(&plain);
    scene_free(&signal);
}
