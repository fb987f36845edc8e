/* A reference whose symbols are known, as a demodulator would show them. */
#ifndef HOST_DSP_WAVEFORMS_KNOWN_WORD_H
#define HOST_DSP_WAVEFORMS_KNOWN_WORD_H

#include <stdlib.h>
#include <string.h>

#include "backend/channels.h"

enum {
    MOST_WORD_SYMBOLS = 8192,
    LEAST_DEMODULATED = 8, /* known symbols, in a word that a demodulator searches for */
    MOST_DEMODULATED = 256,
};

/* All rates and frequencies are for each sample of the input. */
typedef struct {
    demodulator demodulator;
    double rate, least_rate, most_rate;     /* of its symbols */
    double least_deviation, most_deviation; /* of its outermost level, with a discriminator */
    double shift;
    double start; /* of its first symbol, in symbols from the reference's first sample */
    uint32_t scrambler[MOST_SCRAMBLER_TAPS]; /* delays in rising order, and then zeros */
    float one;                               /* the level of a 1 */
    bool is_coherent, is_demodulated;        /* the ways that it is searched for */
    bool may_be_inverted, is_manchester;
    bool quiets_noise; /* it is in a discriminator's output, which is loudest with no signal */

    uint32_t count, known;
    float gap;      /* between its nearest two levels */
    float levels[]; /* from -1 to 1, or NaN for a symbol that is not known */
} known_word;

/* Returns NULL if memory runs out. The copy goes to free(). */
static inline known_word *known_word_copy(const known_word *word) {
    const size_t bytes = sizeof *word + word->count * sizeof *word->levels;
    known_word *made = malloc(bytes);
    return made ? memcpy(made, word, bytes) : NULL;
}

/* The width of its signal's band: by Carson's rule for FSK, or else its main lobe's. */
static inline double known_word_band(const known_word *word) {
    return word->demodulator == DEMODULATOR_DISCRIMINATOR
               ? 2 * word->most_deviation + word->most_rate
               : 2 * word->most_rate;
}

/* Whether its demodulator is not linear, so that its band must be cut out first. */
static inline bool known_word_needs_filter(const known_word *word) {
    return word->demodulator == DEMODULATOR_ENVELOPE ||
           word->demodulator == DEMODULATOR_DISCRIMINATOR;
}

/* The symbols before it that its descrambler reads. */
static inline uint32_t known_word_memory(const known_word *word) {
    uint32_t most = 0;
    for (int i = 0; i < MOST_SCRAMBLER_TAPS && word->scrambler[i]; i++)
        most = word->scrambler[i];
    return most;
}

#endif
