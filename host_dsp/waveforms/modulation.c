/* From a request's levels to its waveform, and to what a demodulator knows of it. */
#include <math.h>

#include "host_dsp/waveforms/waveform.h"

enum { LONGEST_SCRAMBLER = 64 };

#define WIDEST_RATES 2.0 /* the highest of a range of symbol rates, over the lowest */

size_t read_numbers(const char *text, float *numbers, size_t most) {
    text += strspn(text, "[ ");
    size_t count = 0;
    for (char *end = NULL; *text; text = end + strspn(end, ", ]")) {
        const float number = strtof(text, &end);
        if (end == text || count == most || !isfinite(number))
            return 0;
        numbers[count++] = number;
    }
    return count;
}

static bool is_fsk(const waveform_request *request) {
    return request->modulation == MODULATION_FSK || request->modulation == MODULATION_GMSK;
}

static float level_of_one(const waveform_request *request) {
    return request->modulation == MODULATION_BPSK || request->deviation < 0 ? -1 : 1;
}

static bool read_scrambler(const char *text, known_word *word, waveform *made) {
    float taps[MOST_SCRAMBLER_TAPS];
    const size_t count = read_numbers(text, taps, MOST_SCRAMBLER_TAPS);
    size_t kept = 0;
    for (uint32_t delay = 1; delay <= LONGEST_SCRAMBLER; delay++) {
        bool is_tap = false;
        for (size_t i = 0; i < count; i++)
            is_tap |= taps[i] == (float)delay;
        if (is_tap)
            word->scrambler[kept++] = delay;
    }
    return (kept > 0 && kept == count) ||
           waveform_refuse(made,
                           "takes up to %d different delays of 1 to %d; write scrambler = "
                           "[12, 17]",
                           MOST_SCRAMBLER_TAPS, LONGEST_SCRAMBLER);
}

/* The gap is infinite if all of the known symbols are alike. */
static void measure_levels(known_word *word) {
    word->gap = INFINITY;
    for (uint32_t i = 0; i < word->count; i++) {
        word->known += !isnan(word->levels[i]);
        for (uint32_t other = i > MOST_DEMODULATED ? i - 1 : 0; other < i; other++)
            if (word->levels[other] != word->levels[i])
                word->gap = fminf(word->gap, fabsf(word->levels[other] - word->levels[i]));
    }
}

/* What it needs and lacks, for a demodulator to search for it; or NULL. */
static const char *demodulator_lacks(const known_word *word) {
    if (!word || word->demodulator == DEMODULATOR_COHERENT)
        return "modulation fsk, gmsk or ook, or else audio";
    if (word->known < LEAST_DEMODULATED || word->count > MOST_DEMODULATED)
        return "8 to 256 known symbols";
    return isfinite(word->gap) ? NULL : "symbols that are not all alike";
}

/* Only a demodulator finds a word that is scrambled, or FSK whose phase is lost at an x. */
static bool choose_searches(const waveform_request *request, waveform *made) {
    known_word *word = made->word;
    const bool loses_phase =
        word && word->demodulator == DEMODULATOR_DISCRIMINATOR && word->known < word->count;
    const char *unknown = request->frame_length ? "`frame_length` in FSK" : "an x in FSK `bits`";
    const char *key = request->scrambler   ? "`scrambler`"
                      : loses_phase        ? unknown
                      : !request->coherent ? "coherent = false"
                                           : NULL;
    const char *need = key ? key : request->least_rate > 0 ? "a range of `symbol_rate`" : NULL;
    if (key && request->coherent && request->gives_coherent)
        return waveform_refuse(made,
                               "has coherent = true and %s, which only a demodulator finds; "
                               "remove `coherent`",
                               key);
    if (need && !request->demodulate)
        return waveform_refuse(made, "has demodulate = false and %s; keep one", need);
    if (need && demodulator_lacks(word))
        return waveform_refuse(made, "has %s, which needs %s; give it that", need,
                               demodulator_lacks(word));
    if (word) {
        word->is_demodulated = request->demodulate && !demodulator_lacks(word);
        word->is_coherent = !key && !(request->prefers_symbols && word->is_demodulated);
    }
    return true;
}

bool waveform_know(waveform *made, const waveform_request *request, const float *levels,
                   size_t count) {
    const size_t total = count * request->repeat;
    /* Stored settings may have bits and a positive deviation that is not used, and must open. */
    if (!is_fsk(request) && (request->symbols ? request->deviation != 0 : request->deviation < 0))
        return waveform_refuse(made,
                               "has a `deviation`, which needs modulation = \"fsk\"; add that");
    if (!levels || total > MOST_WORD_SYMBOLS)
        return choose_searches(request, made);
    known_word *word = made->word = malloc(sizeof *word + total * sizeof *levels);
    if (!word)
        return waveform_refuse(made, "does not fit in memory; shorten it");
    const double each = 1 / request->sample_rate;
    const double rate = request->symbol_rate > 0 ? request->symbol_rate * each : 1;
    const double deviation = request->deviation != 0 ? fabs(request->deviation) * each : rate / 4;
    const bool is_on_off = request->modulation == MODULATION_OOK;
    const bool is_centred = request->pulse == PULSE_RRC || request->pulse == PULSE_RC;
    *word = (known_word){.demodulator = request->is_audio ? DEMODULATOR_AUDIO
                                        : is_fsk(request) ? DEMODULATOR_DISCRIMINATOR
                                        : is_on_off       ? DEMODULATOR_ENVELOPE
                                                          : DEMODULATOR_COHERENT,
                         .rate = rate,
                         .least_rate = request->least_rate > 0 ? request->least_rate * each : rate,
                         .most_rate = request->most_rate > 0 ? request->most_rate * each : rate,
                         .least_deviation = deviation,
                         .most_deviation = deviation,
                         .shift = request->shift * each,
                         .start = is_centred ? (rate - 1) / 2 : 0,
                         .one = level_of_one(request),
                         .may_be_inverted = request->is_audio || is_fsk(request) ||
                                            (is_on_off && request->coding != CODING_NRZ),
                         .is_manchester = request->coding == CODING_MANCHESTER,
                         .quiets_noise = request->is_audio && is_fsk(request),
                         .count = (uint32_t)total};
    for (size_t i = 0; i < total; i++)
        word->levels[i] = levels[i % count];
    measure_levels(word);
    return (!request->scrambler || read_scrambler(request->scrambler, word, made)) &&
           choose_searches(request, made);
}

bool waveform_settle_rate(waveform_request *request, waveform *made) {
    const double least = request->least_rate, most = request->most_rate;
    if (least == 0 && most == 0)
        return true;
    if (request->symbol_rate > 0 || least == 0 || least > most || most > WIDEST_RATES * least ||
        most > request->sample_rate)
        return waveform_refuse(made,
                               "needs one symbol_rate, or else symbol_rate = { min = LOWER; "
                               "max = HIGHER; }; with max up to twice min, and up to sample_rate");
    request->symbol_rate = (least + most) / 2;
    return true;
}

static bool modulate(const waveform_request *request, const float *levels, size_t count,
                     waveform *made) {
    return shape_levels(request, levels, count, made) &&
           waveform_know(made, request, levels, count);
}

/* The symbols between the repeats are not known. */
static bool modulate_frames(const waveform_request *request, const float *levels, size_t count,
                            waveform *made) {
    const uint64_t total = (request->repeat - 1ULL) * request->frame_length + count;
    if (request->repeat < 2 || request->frame_length < count || total > MOST_WORD_SYMBOLS)
        return waveform_refuse(made,
                               "has a `frame_length`, which must hold the word's %zu symbols, and "
                               "needs a `repeat` of 2 or more that spans up to %d; change one",
                               count, MOST_WORD_SYMBOLS);
    float all[MOST_WORD_SYMBOLS];
    for (size_t i = 0; i < total; i++)
        all[i] = i % request->frame_length < count ? levels[i % request->frame_length] : NAN;
    waveform_request once = *request;
    once.repeat = 1;
    return modulate(&once, all, total, made);
}

bool modulate_levels(const waveform_request *request, float *levels, size_t count, waveform *made) {
    for (size_t i = 0; request->deviation < 0 && is_fsk(request) && i < count; i++)
        levels[i] = -levels[i];
    return (request->frame_length ? modulate_frames : modulate)(request, levels, count, made);
}

/* In QPSK the first bit of a pair is I and the second Q. */
static bool modulate_pairs(const waveform_request *request, const float *levels, size_t count,
                           waveform *made) {
    if (request->frame_length)
        return waveform_refuse(made, "has a `frame_length`, which qpsk does not take; use bpsk");
    if (count % 2)
        return waveform_refuse(made, "has %zu bits, and qpsk takes them in pairs; use bpsk", count);
    return shape_symbols(request, (const cf32 *)levels, count / 2, made) &&
           waveform_know(made, request, NULL, 0);
}

/* A 1 is -1 in BPSK, on in OOK, and the higher frequency in FSK. */
bool modulate_bits(const waveform_request *request, const uint8_t *bits, size_t count,
                   waveform *made) {
    const bool pairs = request->modulation == MODULATION_QPSK;
    const float one = pairs ? -(float)M_SQRT1_2 : request->modulation == MODULATION_BPSK ? -1 : 1;
    float *levels = calloc(count + 1, sizeof *levels);
    if (!levels)
        return waveform_refuse(made, "does not fit in memory; shorten it");
    for (size_t i = 0; i < count; i++)
        levels[i] = bits[i] == UNKNOWN_BIT ? (pairs ? 0 : NAN) : bits[i] ? one : -one;
    const bool done = pairs ? modulate_pairs(request, levels, count, made)
                            : modulate_levels(request, levels, count, made);
    free(levels);
    return done;
}
