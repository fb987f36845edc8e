/* Spreading codes and sequences. */
#include <complex.h> /* before liquid.h, which then uses C's complex type */
#include <liquid/liquid.h>
#include <math.h>
#include <string.h>

#include "host_dsp/waveforms/shift_register.h"
#include "host_dsp/waveforms/waveform.h"

enum { LONGEST_BARKER = 13, HIGHEST_DEGREE = 24, HIGHEST_DEFAULT_DEGREE = 15 };
enum { MOST_SUBCARRIERS = 4096 };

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

/* A maximal sequence has the all-ones state exactly once in 2^degree - 1 bits. */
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
    uint8_t *bits = calloc(count, 1);
    if (!bits)
        return waveform_refuse(made, "does not fit in memory; lower its degree");
    if (taps) {
        shift_register_add(shift_register_of(taps), 0, bits, count);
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
    const bool is_ofdm = request->subcarrier_spacing > 0;
    if (is_ofdm && (request->symbol_rate > 0 || request->pulse != PULSE_RECT ||
                    request->repeat > 1 || length > MOST_SUBCARRIERS))
        return waveform_refuse(made,
                               "has `subcarrier_spacing`, which takes no `symbol_rate`, `pulse` or "
                               "`repeat`, and a `length` of up to %d; remove one",
                               MOST_SUBCARRIERS);
    cf32 *symbols = malloc(length * sizeof *symbols);
    if (!symbols)
        return waveform_refuse(made, "does not fit in memory; lower its length");
    for (uint64_t n = 0; n < length; n++) {
        const uint64_t half_cycles = n * (n + length % 2) % (2 * length) * root % (2 * length);
        symbols[n] = (cf32)cexp(-I * M_PI * (double)half_cycles / (double)length);
    }
    if (is_ofdm)
        symbols[length / 2] = 0;
    const bool done = is_ofdm ? shape_subcarriers(request, symbols, (int)length, made)
                              : shape_symbols(request, symbols, length, made);
    free(symbols);
    return done;
}
