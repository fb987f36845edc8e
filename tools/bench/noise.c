#include "tools/bench/noise.h"

#include <liquid/liquid.h>
#include <math.h>

#include "tools/command.h"

enum { PULSE_SYMBOLS = 6, FILTER_BLOCK = 1024, FILTER_TAPS = 511, PACKET = 4000 };

const char *noise_name(noise_kind kind) {
    static const char *const names[] = {"white",   "a quarter of the band", "narrow",
                                        "traffic", "beside a tone",         "beside a channel"};
    return names[kind];
}

uint64_t next_bits(uint64_t *seed) {
    *seed = *seed * 6364136223846793005ULL + 1442695040888963407ULL;
    return (*seed ^ *seed >> 32) * 0xD6E8FEB86659FD93ULL;
}

static void fill_white(float complex *samples, size_t count, uint64_t seed) {
    for (size_t i = 0; i < count;) {
        const uint64_t bits = next_bits(&seed);
        const float x = (float)(bits >> 40) * 0x1p-23F - 1;
        const float y = (float)(bits >> 16 & 0xFFFFFF) * 0x1p-23F - 1;
        const float square = x * x + y * y;
        if (square > 0 && square < 1)
            samples[i++] = (x + I * y) * sqrtf(-logf(square) / square);
    }
}

void noise_fill_symbols(float complex *samples, size_t count, uint32_t samples_each,
                        uint64_t seed) {
    static const float complex symbols[] = {1, I, -1, -I};
    firinterp_crcf pulse =
        firinterp_crcf_create_prototype(LIQUID_FIRFILT_RRC, samples_each, PULSE_SYMBOLS, 0.35F, 0);
    for (size_t i = 0; i < 2ULL * PULSE_SYMBOLS; i++)
        firinterp_crcf_execute(pulse, symbols[next_bits(&seed) >> 62], samples);
    for (size_t n = 0; n < count; n += samples_each)
        firinterp_crcf_execute(pulse, symbols[next_bits(&seed) >> 62], samples + n);
    firinterp_crcf_destroy(pulse);
}

/* Low-pass filters to that fraction of the band, at unit power. `count` is whole blocks. */
static void keep_band(float complex *samples, size_t count, float share) {
    float taps[FILTER_TAPS];
    liquid_firdes_kaiser(FILTER_TAPS, share / 2, 60, 0, taps);
    fftfilt_crcf filter = fftfilt_crcf_create(taps, FILTER_TAPS, FILTER_BLOCK);
    fftfilt_crcf_set_scale(filter, sqrtf(share));
    for (size_t n = 0; n < count; n += FILTER_BLOCK)
        fftfilt_crcf_execute(filter, samples + n, samples + n);
    fftfilt_crcf_destroy(filter);
}

/* The carrier has `cycles` whole cycles in 1,024 samples, so its phase is continuous in a loop. */
static void add_on_carrier(float complex *samples, const float complex *other, size_t count,
                           float amplitude, int cycles) {
    float complex carrier[1024];
    for (int k = 0; k < 1024; k++)
        carrier[k] = amplitude * (float complex)cexp(2 * M_PI * I * cycles * k / 1024);
    for (size_t n = 0; n < count; n++)
        samples[n] += carrier[n % 1024] * (other ? other[n] : 1);
}

static void add_packets(float complex *samples, const float complex *symbols, size_t count,
                        uint64_t seed) {
    for (size_t first = 0; first + PACKET <= count;
         first += PACKET + next_bits(&seed) % (2ULL * PACKET)) {
        const float amplitude = powf(10, (float)(next_bits(&seed) >> 40) * 0x1p-24F);
        for (size_t n = first; n < first + PACKET; n++)
            samples[n] += amplitude * symbols[n];
    }
}

void noise_fill(float complex *samples, size_t count, noise_kind kind, uint64_t seed) {
    fill_white(samples, count, seed);
    if (kind == NOISE_TONE)
        add_on_carrier(samples, NULL, count, 10, 45);
    if (kind == NOISE_WHITE || kind == NOISE_TONE)
        return;
    const size_t whole = (count + FILTER_BLOCK - 1) / FILTER_BLOCK * FILTER_BLOCK;
    float complex *other = allocate(whole, sizeof *other);
    if (kind == NOISE_FILTERED || kind == NOISE_NARROW) {
        fill_white(other, whole, ~seed);
        keep_band(other, whole, kind == NOISE_FILTERED ? 0.25F : 0.02F);
        for (size_t n = 0; n < count; n++)
            samples[n] = other[n] + 0.03F * samples[n];
    } else if (kind == NOISE_TRAFFIC) {
        noise_fill_symbols(other, whole, 4, ~seed);
        add_packets(samples, other, count, seed + 1);
    } else {
        noise_fill_symbols(other, whole, 8, ~seed);
        add_on_carrier(samples, other, count, 10, 307);
    }
    free(other);
}
