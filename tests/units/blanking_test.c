/* What the impulse blanker leaves alone, and how each bank sets it. */
#include <criterion/criterion.h>
#include <string.h>

#include "host_dsp/math/blanker.h"
#include "host_dsp/math/energy.h"
#include "plugin/bank/blanking.h"

enum { BINS = 1024, ROOM = 4 * BINS, LONGEST = 2 * BINS, KINDS = 7 };

static double uniform(void) {
    static uint64_t state = 26;
    state = state * 6364136223846793005ULL + 1442695040888963407ULL;
    return ((double)(state >> 11) + 0.5) * 0x1p-53;
}

static cf32 gaussian(void) {
    const double amplitude = sqrt(-log(uniform()));
    return (cf32)(amplitude * cexp(2 * M_PI * I * uniform()));
}

/* Constant envelope, noise, a pulse, a pulse train, on-off keying, a beat, and a spike on a code.
 */
static cf32 sample_of(int kind, size_t n, size_t length) {
    const double middle = (double)n - (double)length / 2;
    switch (kind) {
    case 0: return (cf32)cexp(2 * M_PI * I * uniform());
    case 1: return gaussian();
    case 2: return (cf32)exp(-middle * middle / 50);
    case 3: return n % 37 == 0;
    case 4: return 0x9AD3B5U >> n * 24 / length & 1;
    case 5: return (cf32)sin((double)n / 11);
    default: return n == length / 2 ? 9 : 1;
    }
}

/* `reference` gets the samples, at unit energy. */
static whitening_plan plan_for(int kind, size_t length, cf32 *reference) {
    for (size_t n = 0; n < length; n++)
        reference[n] = sample_of(kind, n, length);
    const float scale = (float)(1 / sqrt(energy_of(reference, length)));
    for (size_t n = 0; n < length; n++)
        reference[n] *= scale;
    bank_plan plan = {(uint32_t)length, 1, .waveforms = (float *)reference, .whitening.bins = BINS};
    cr_assert_eq(blanking_plan(&plan, (real_channels){0}), 0);
    return plan.whitening;
}

static bool blanks(const whitening_plan *plan, float background, cf32 *samples) {
    const number_range all = {0, ROOM};
    const float onset = blanker_onset(plan, background);
    return blanker_is_needed(samples, ROOM, onset) && blanker_run(plan, onset, all, all, samples);
}

/* The echo's phase makes the reference's highest peak higher. */
static void add_copy(const cf32 *reference, size_t length, float gain, bool echo, cf32 *samples) {
    size_t peak = 0;
    for (size_t n = 0; n + 3 < length; n++)
        peak = power_of(reference[n]) > power_of(reference[peak]) ? n : peak;
    const cf32 second =
        echo * 0.5F * cexpf(I * cargf(reference[peak] * conjf(reference[peak + 3])));
    for (size_t n = 0; n < length; n++) {
        samples[n + 3] += gain * reference[n];
        samples[n] += gain * second * reference[n];
    }
}

Test(blanking, no_copy_is_blanked_at_any_strength_or_delay) {
    static const size_t LENGTHS[] = {24, 30, 32, 63, 96, 125, 249, 256, 768, 200, 500, LONGEST};
    static cf32 reference[LONGEST], samples[ROOM];
    for (size_t each = 0; each < KINDS * sizeof LENGTHS / sizeof *LENGTHS; each++) {
        const size_t length = LENGTHS[each / KINDS];
        const whitening_plan plan = plan_for((int)(each % KINDS), length, reference);
        for (size_t trial = 0; trial < 64; trial++) {
            const size_t delay = trial % 8, level = trial / 8;
            for (size_t n = 0; n < ROOM; n++)
                samples[n] = level < 7 && n < length + 1000 ? gaussian() : 0;
            add_copy(reference, length, sqrtf((float)length) * powf(3, (float)level - 1), false,
                     samples + 500 + delay);
            cr_assert_not(blanks(&plan, level < 7 ? 1 : 1e-9F, samples),
                          "kind %zu of %zu samples, trial %zu", each % KINDS, length, trial);
        }
    }
}

Test(blanking, an_echo_that_raises_a_peak_is_not_blanked) {
    static cf32 reference[LONGEST], samples[ROOM];
    for (size_t trial = 0; trial < 200; trial++) {
        const whitening_plan plan = plan_for(1, LONGEST, reference);
        memset(samples, 0, sizeof samples);
        add_copy(reference, LONGEST, sqrtf(LONGEST), true, samples + 500);
        cr_assert_not(blanks(&plan, 0.1F, samples), "trial %zu", trial);
    }
}

Test(blanking, the_references_set_the_cells_and_the_ratio) {
    static cf32 reference[LONGEST];
    const blanker_plan code = plan_for(0, 300, reference).blanker;
    cr_assert(code.cell == 8 && code.span == 16 && code.ratio == IMPULSE_RATIO);
    const blanker_plan slow = plan_for(4, 24ULL * 40, reference).blanker;
    cr_assert(slow.cell == 4 && slow.span == 4, "the span is under half of a chip");
    const blanker_plan fast = plan_for(4, 24ULL * 8, reference).blanker;
    cr_assert(fast.keyed > 0 && slow.keyed == 0, "its pulses are too short to fill a span");
    cr_assert_eq(plan_for(0, 24, reference).blanker.cell, 0);
    cr_assert_eq(plan_for(3, 500, reference).blanker.cell, 0, "a pulse train is all impulses");
    const blanker_plan spiked = plan_for(6, 500, reference).blanker;
    cr_assert(spiked.cell == 8 && spiked.ratio > 2 * 81 && spiked.ratio < 8 * 81);
}

Test(blanking, real_noise_is_almost_never_touched) {
    static cf32 reference[LONGEST], samples[ROOM];
    const whitening_plan plan = plan_for(0, 500, reference);
    size_t touched = 0;
    for (size_t block = 0; block < 200; block++) {
        for (size_t n = 0; n < ROOM; n++)
            samples[n] = crealf(gaussian());
        touched += blanks(&plan, 0.5F, samples);
    }
    cr_assert_leq(touched, 4);
}
