/* Waveforms of symbols that the user spells out: sync words and Mode S messages. */
#include <ctype.h>
#include <math.h>
#include <strings.h>

#include "host_dsp/waveforms/waveform.h"

enum { MODE_S_BITS = 112, MODE_S_PREAMBLE = 16, MODE_S_QUIET = 2 };

static void reverse(uint8_t *bits, size_t count) {
    for (size_t i = 0; i < count / 2; i++) {
        const uint8_t early = bits[i];
        bits[i] = bits[count - 1 - i];
        bits[count - 1 - i] = early;
    }
}

/* Spaces and underscores may group the digits. With `lsb_first`, spaces part the numbers, and each
 * is reversed. */
static bool read_digits(const char *text, int width, bool lsb_first, uint8_t *bits, size_t most,
                        size_t *count) {
    static const char digits[] = "0123456789abcdef";
    *count = 0;
    for (size_t number = 0; *text; text++) {
        const int letter = tolower((unsigned char)*text);
        const char *digit = memchr(digits, letter, 1U << width);
        const bool is_digit = digit || letter == 'x';
        if (is_digit ? *count + (size_t)width > most : letter != ' ' && letter != '_')
            return false;
        for (int bit = width; is_digit && bit-- > 0;)
            bits[(*count)++] = digit ? (digit - digits) >> bit & 1 : UNKNOWN_BIT;
        if (lsb_first && (text[1] == ' ' || !text[1])) {
            reverse(bits + number, *count - number);
            number = *count;
        }
    }
    return true;
}

static bool read_bits(const waveform_request *request, uint8_t *bits, size_t most, size_t *count,
                      waveform *made) {
    if (request->hex && request->bits)
        return waveform_refuse(made, "has both `hex` and `bits`; keep one");
    const int width = request->hex ? 4 : 1;
    const char *text = request->hex ? request->hex : request->bits ? request->bits : "";
    if (strncasecmp(text, request->hex ? "0x" : "0b", 2) == 0)
        text += 2;
    if (request->hex && strpbrk(text, "xX"))
        return waveform_refuse(made,
                               "has an x in `hex`, which is for digits, as in hex = \"1acf\"; "
                               "write a symbol that is not known in `bits`, as in bits = \"01x0\"");
    return read_digits(text, width, request->lsb_first, bits, most, count) ||
           waveform_refuse(made, "takes up to %zu bits; write hex = \"1acf\" or bits = \"0110\"",
                           most);
}

/* Manchester is IEEE 802.3's, with 01 for a 1. NRZI is HDLC's, which changes level for a 0. */
static bool encode(const waveform_request *request, uint8_t *bits, size_t *count, waveform *made) {
    const uint32_t coding = request->coding;
    if (coding == CODING_NRZI && memchr(bits, UNKNOWN_BIT, *count))
        return waveform_refuse(made, "has coding = \"nrzi\" and an x in `bits`, after which no "
                                     "level is known; end the word before it");
    for (size_t i = 0; coding == CODING_NRZI && i < *count; i++)
        bits[i] = bits[i] == (i > 0 ? bits[i - 1] : request->starts_high);
    for (size_t i = *count; coding == CODING_MANCHESTER && i-- > 0;) {
        const uint8_t bit = bits[i];
        bits[2 * i] = bit == UNKNOWN_BIT ? bit : !bit;
        bits[2 * i + 1] = bit;
    }
    *count <<= coding == CODING_MANCHESTER;
    return true;
}

static const char *key_for_bits(const waveform_request *request) {
    if (request->hex || request->bits)
        return request->hex ? "`hex`" : "`bits`";
    if (request->lsb_first || request->scrambler)
        return request->lsb_first ? "`lsb_first`" : "`scrambler`";
    if (request->coding != CODING_NRZ)
        return "`coding`";
    return request->modulation == MODULATION_QPSK ? "modulation = \"qpsk\"" : NULL;
}

static bool make_of_symbols(const waveform_request *request, waveform *made) {
    const char *other = key_for_bits(request);
    if (other)
        return waveform_refuse(made, "has both `symbols` and %s, which is for bits; keep one",
                               other);
    float levels[MOST_WORD_SYMBOLS], outermost = 0;
    const size_t count = read_numbers(request->symbols, levels, MOST_WORD_SYMBOLS);
    const bool is_on_off = request->modulation == MODULATION_OOK;
    for (size_t i = 0; i < count; i++) {
        if (is_on_off && levels[i] < 0)
            return waveform_refuse(made, "has `symbols` under 0, which modulation = \"ook\" cannot "
                                         "send; give amplitudes from 0 up");
        outermost = fmaxf(outermost, fabsf(levels[i]));
    }
    if (outermost == 0)
        return waveform_refuse(made,
                               "takes up to %d `symbols`, not all 0; write symbols = [3, -1, "
                               "1, -3]",
                               MOST_WORD_SYMBOLS);
    for (size_t i = 0; i < count; i++)
        levels[i] = is_on_off ? 2 * levels[i] / outermost - 1 : levels[i] / outermost;
    return modulate_levels(request, levels, count, made);
}

bool make_sync_word(const waveform_request *request, waveform *made) {
    if (request->symbols)
        return make_of_symbols(request, made);
    uint8_t bits[2 * MOST_WORD_SYMBOLS];
    size_t count = 0;
    if (!read_bits(request, bits, MOST_WORD_SYMBOLS, &count, made))
        return false;
    if (count == 0)
        return waveform_refuse(made, "has no bits; add hex = \"1acffc1d\" or bits = \"0110\"");
    return encode(request, bits, &count, made) && modulate_bits(request, bits, count, made);
}

/* Half-microsecond chips: four pulses of preamble, then a pulse early for 1 and late for 0. The
 * preamble alone is a short word, so the silence before it counts among its symbols. */
bool make_adsb(const waveform_request *request, waveform *made) {
    uint8_t bits[MODE_S_BITS];
    size_t count = 0;
    if (!read_bits(request, bits, MODE_S_BITS, &count, made))
        return false;
    float levels[MODE_S_QUIET + MODE_S_PREAMBLE + 2 * MODE_S_BITS], *chips = levels + MODE_S_QUIET;
    for (int i = -MODE_S_QUIET; i < MODE_S_PREAMBLE; i++)
        chips[i] = i == 0 || i == 2 || i == 7 || i == 9 ? 1 : -1;
    for (size_t i = 0; i < 2 * count; i++)
        chips[MODE_S_PREAMBLE + i] = bits[i / 2] == UNKNOWN_BIT ? NAN
                                     : bits[i / 2] != i % 2     ? 1
                                                                : -1;
    waveform_request pulses = *request;
    pulses.symbol_rate = 2e6;
    pulses.modulation = MODULATION_OOK;
    count = MODE_S_PREAMBLE + 2 * count;
    if (!shape_levels(&pulses, chips, count, made) ||
        !waveform_know(made, &pulses, levels, MODE_S_QUIET + count))
        return false;
    made->word->start = -MODE_S_QUIET;
    return true;
}
