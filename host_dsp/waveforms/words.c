/* Waveforms of bits that the user spells out: sync words and Mode S messages. */
#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "host_dsp/waveforms/waveform.h"

enum { MOST_BITS = 8192, MODE_S_BITS = 112, MODE_S_PREAMBLE = 16 };

/* Reads `hex` or `bits`, most significant first. Spaces and underscores may group the digits. */
static bool read_bits(const waveform_request *request, uint8_t *bits, size_t most, size_t *count,
                      waveform *made) {
    if (request->hex && request->bits)
        return waveform_refuse(made, "has both `hex` and `bits`; keep one");
    const int width = request->hex ? 4 : 1;
    const char *text = request->hex ? request->hex : request->bits ? request->bits : "";
    if (strncasecmp(text, request->hex ? "0x" : "0b", 2) == 0)
        text += 2;
    static const char digits[] = "0123456789abcdef";
    for (*count = 0; *text; text++) {
        if (*text == ' ' || *text == '_')
            continue;
        const char *digit = memchr(digits, tolower((unsigned char)*text), 1U << width);
        if (!digit || *count + (size_t)width > most)
            return waveform_refuse(
                made, "takes up to %zu bits; write hex = \"1acf\" or bits = \"0110\"", most);
        for (int bit = width; bit-- > 0;)
            bits[(*count)++] = (digit - digits) >> bit & 1;
    }
    return true;
}

bool make_sync_word(const waveform_request *request, waveform *made) {
    uint8_t bits[MOST_BITS];
    size_t count = 0;
    if (!read_bits(request, bits, MOST_BITS, &count, made))
        return false;
    if (count == 0)
        return waveform_refuse(made, "has no bits; add hex = \"1acffc1d\" or bits = \"0110\"");
    return modulate_bits(request, bits, count, made);
}

/* Half-microsecond slots: four pulses of preamble, then a pulse early for 1 and late for 0. */
bool make_adsb(const waveform_request *request, waveform *made) {
    uint8_t bits[MODE_S_BITS];
    size_t count = 0;
    if (!read_bits(request, bits, MODE_S_BITS, &count, made))
        return false;
    cf32 slots[MODE_S_PREAMBLE + 2 * MODE_S_BITS] = {[0] = 1, [2] = 1, [7] = 1, [9] = 1};
    for (size_t i = 0; i < count; i++)
        slots[MODE_S_PREAMBLE + 2 * i + !bits[i]] = 1;
    waveform_request pulses = *request;
    pulses.symbol_rate = 2e6;
    return shape_symbols(&pulses, slots, MODE_S_PREAMBLE + 2 * count, made);
}
