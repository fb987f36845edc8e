/* Makes a word's template, and reads the symbols at a lag that matches it. */
#ifndef PLUGIN_SYMBOLS_TEMPLATE_H
#define PLUGIN_SYMBOLS_TEMPLATE_H

#include "host_dsp/waveforms/known_word.h"

static inline bool template_resolves_symbols(double per_symbol) {
    return per_symbol >= 2.5;
}

/* The delay is 0 or more, and moves by under half a sample as the taps are rounded. Returns false
 * if memory runs out. */
bool template_make(word_template *self, const known_word *word, double per_symbol, double delay);

/* The values at one lag, fitted as offset + gain * level. */
typedef struct {
    double match; /* the correlation coefficient */
    double gain, offset;
    uint32_t errors;  /* symbols that lie nearer another level than their own */
    bool is_eye_open; /* there are two levels, and noise would seldom take one for the other */
} word_reading;

word_reading template_read(const word_template *self, const known_word *word, const float *soft);

/* The symbols that follow a word, the first in the lowest bit. A 1 is on the word's upper level. */
typedef struct {
    uint64_t bits;
    uint32_t count;
} payload_start;

/* Reads up to 64 symbols, with the word's own gain and offset. */
payload_start template_read_payload(const word_template *self, const known_word *word,
                                    const float *soft, const word_reading *reading, uint32_t count);

/* Whether at most an eighth of their symbols differ. Silence or a steady tone is no payload. */
bool payloads_are_alike(payload_start one, payload_start other);

/* How many bits its known symbols stand for. */
double word_bits(const known_word *word);

/* A word of 16 bits or fewer must be exact, and may have one error for each 8 bits more. A payload
 * then holds it by chance once in 2^16 symbols or less. A Manchester bit is two symbols,
 * and one wrong symbol makes no other bit. */
uint32_t word_errors_allowed(const known_word *word);

#endif
