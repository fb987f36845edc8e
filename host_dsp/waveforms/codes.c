/* Spreading codes and sequences. */
#include <complex.h> /* before liquid.h, which then uses C's complex type */
#include <liquid/liquid.h>
#include <math.h>
#include <string.h>

#include "host_dsp/waveforms/waveform.h"

enum { GPS_CHIPS = 1023, GLONASS_CHIPS = 511, LONGEST_BARKER = 13 };
enum { HIGHEST_DEGREE = 24, HIGHEST_DEFAULT_DEGREE = 15 };
#define GLONASS_CHANNEL_HZ 562.5e3
#define STAGE(number) (1U << ((number) - 1))

/* Fills `bits`, one to a byte, from a shift register that starts full of ones. Bit t of `taps`
 * feeds stage t + 1 back, and the output is the last stage. liquid-dsp's msequence cannot make a
 * code that a standard or a user has fixed, as its releases read a polynomial differently. */
static void shift_register_run(uint32_t taps, uint8_t *bits, size_t count) {
    const int last = 31 - __builtin_clz(taps);
    uint32_t stages = UINT32_MAX;
    for (size_t i = 0; i < count; i++) {
        bits[i] = stages >> last & 1;
        stages = stages << 1 | (uint32_t)__builtin_parity(stages & taps);
    }
}

/* A code of 1 ms, sampled as a receiver's replica is: each sample is the chip it falls in. */
static bool sample_code(const waveform_request *request, const uint8_t *chips, size_t count,
                        waveform *made) {
    const double chip_rate = (double)count * 1e3;
    if (request->sample_rate < chip_rate)
        return waveform_refuse(made, "has %g chips a second; raise sample_rate to that", chip_rate);
    if (!waveform_allocate(made, request, request->repeat * 1e-3))
        return false;
    for (size_t k = 0; k < made->length; k++)
        made->samples[k] =
            chips[(size_t)((double)k * chip_rate / request->sample_rate) % count] ? -1 : 1;
    return true;
}

bool make_gps_ca(const waveform_request *request, waveform *made) {
    /* Each PRN's delay of G2, in chips, from IS-GPS-200. */
    static const uint16_t delays[] = {5,   6,   7,   8,   17,  18,  139, 140, 141, 251,
                                      252, 254, 255, 256, 257, 258, 469, 470, 471, 472,
                                      473, 474, 509, 512, 513, 514, 515, 516, 859, 860,
                                      861, 862, 863, 950, 947, 948, 950};
    uint8_t chips[GPS_CHIPS], second[GPS_CHIPS];
    shift_register_run(STAGE(3) | STAGE(10), chips, GPS_CHIPS);
    shift_register_run(STAGE(2) | STAGE(3) | STAGE(6) | STAGE(8) | STAGE(9) | STAGE(10), second,
                       GPS_CHIPS);
    for (size_t i = 0; i < GPS_CHIPS; i++)
        chips[i] ^= second[(i + GPS_CHIPS - delays[request->id - 1]) % GPS_CHIPS];
    return sample_code(request, chips, GPS_CHIPS, made);
}

bool make_glonass_ca(const waveform_request *request, waveform *made) {
    enum { EARLY = 2 }; /* the code is taken from the seventh of the nine stages */
    uint8_t chips[GLONASS_CHIPS + EARLY];
    shift_register_run(STAGE(5) | STAGE(9), chips, sizeof chips);
    return sample_code(request, chips + EARLY, GLONASS_CHIPS, made) &&
           waveform_shift(made, request, request->id * GLONASS_CHANNEL_HZ);
}

bool make_barker(const waveform_request *request, waveform *made) {
    static const uint8_t codes[LONGEST_BARKER + 1][LONGEST_BARKER] = {
        [2] = {0, 1},
        [3] = {0, 0, 1},
        [4] = {0, 0, 1, 0},
        [5] = {0, 0, 0, 1, 0},
        [7] = {0, 0, 0, 1, 1, 0, 1},
        [11] = {0, 0, 0, 1, 1, 1, 0, 1, 1, 0, 1},
        [13] = {0, 0, 0, 0, 0, 1, 1, 0, 0, 1, 0, 1, 0},
    };
    const size_t length = request->length ? request->length : LONGEST_BARKER;
    if (length <= LONGEST_BARKER && memchr(codes[length], 1, length))
        return modulate_bits(request, codes[length], length, made);
    return waveform_refuse(made, "has no code of %zu; set length to 2, 3, 4, 5, 7, 11 or 13",
                           length);
}

/* Reads stage numbers with commas between. Returns 0 unless they are all in range. */
static uint32_t read_taps(const char *text) {
    uint32_t taps = 0;
    for (char *end = NULL;; text = end + 1) {
        const long stage = strtol(text, &end, 10);
        if (stage < 1 || stage > HIGHEST_DEGREE || (*end && *end != ','))
            return 0;
        taps |= STAGE(stage);
        if (!*end)
            return taps;
    }
}

/* The register is full of ones once in each period. */
static bool is_maximal(const uint8_t *bits, size_t count, uint32_t degree) {
    size_t ones = 0, full = 0;
    for (size_t i = 0; i < count; i++) {
        ones = bits[i] ? ones + 1 : 0;
        full += ones >= degree;
    }
    return full == 1;
}

bool make_m_sequence(const waveform_request *request, waveform *made) {
    const uint32_t taps = request->taps ? read_taps(request->taps) : 0;
    const uint32_t degree = taps ? 32 - (uint32_t)__builtin_clz(taps) : request->degree;
    if (request->taps ? !taps || (request->degree && request->degree != degree)
                      : degree == 0 || degree > HIGHEST_DEFAULT_DEGREE)
        return waveform_refuse(made,
                               "needs a degree up to %d, or stages up to %d, as in taps = [9, 5];",
                               HIGHEST_DEFAULT_DEGREE, HIGHEST_DEGREE);
    const size_t count = (1UL << degree) - 1;
    uint8_t *bits = malloc(count);
    if (!bits)
        return waveform_refuse(made, "does not fit in memory; lower its degree");
    if (taps) {
        shift_register_run(taps, bits, count);
    } else {
        msequence sequence = msequence_create_default(degree);
        for (size_t i = 0; i < count; i++)
            bits[i] = (uint8_t)msequence_advance(sequence);
        msequence_destroy(sequence);
    }
    const bool done =
        taps && !is_maximal(bits, count, degree)
            ? waveform_refuse(made, "repeats early with these taps; give a primitive polynomial's")
            : modulate_bits(request, bits, count, made);
    free(bits);
    return done;
}

static uint32_t common_divisor(uint32_t a, uint32_t b) {
    while (b > 0) {
        const uint32_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

bool make_zadoff_chu(const waveform_request *request, waveform *made) {
    const uint64_t length = request->length, root = (uint64_t)request->id;
    if (root >= length || common_divisor(request->length, (uint32_t)root) != 1)
        return waveform_refuse(made, "needs a `length` above its id, with no factor in common");
    cf32 *symbols = malloc(length * sizeof *symbols);
    if (!symbols)
        return waveform_refuse(made, "does not fit in memory; lower its length");
    for (uint64_t n = 0; n < length; n++) {
        const uint64_t half_turns = n * (n + length % 2) % (2 * length) * root % (2 * length);
        symbols[n] = (cf32)cexp(-I * M_PI * (double)half_turns / (double)length);
    }
    const bool done = shape_symbols(request, symbols, length, made);
    free(symbols);
    return done;
}
