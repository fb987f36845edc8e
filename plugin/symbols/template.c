#include "plugin/symbols/template.h"

#include <math.h>

#include "rules/constants.h"

enum { EXACT_BITS = 16, BITS_FOR_AN_ERROR = 8 };

/* The mean level from one time to another, in symbols. It is NaN if any of that is not known. */
static float level_between(const known_word *word, double from, double to) {
    double sum = from < -1e-9 || to > word->count + 1e-9 ? NAN : 0;
    for (uint32_t i = (uint32_t)fmax(from, 0); i < word->count && i < to - 1e-9; i++)
        sum += word->levels[i] * (fmin(to, i + 1) - fmax(from, i));
    return (float)(sum / (to - from));
}

bool template_make(word_template *self, const known_word *word, double per_symbol, double delay) {
    const bool resolves = template_resolves_symbols(per_symbol);
    const uint32_t most = resolves ? word->count : (uint32_t)(word->count * per_symbol) + 1;
    *self = (word_template){
        per_symbol, delay, resolves ? (uint32_t)lround(SYMBOL_SHARE * per_symbol) : 1,
        .taps = calloc(most, sizeof *self->taps), .may_be_inverted = word->may_be_inverted};
    double sum = 0, squares = 0, rounding = 0;
    for (uint32_t i = 0; self->taps && i < most; i++) {
        const double place = resolves ? delay + (i + 0.5) * per_symbol - self->width / 2.0 : i;
        const float level =
            resolves ? word->levels[i]
                     : level_between(word, (i - delay) / per_symbol, (i + 1 - delay) / per_symbol);
        if (isnan(level))
            continue;
        self->taps[self->count++] = (template_tap){(uint32_t)lround(place), level};
        rounding += round(place) - place;
        sum += level;
        squares += level * level;
    }
    self->delay += rounding / fmax(self->count, 1);
    self->mean = (float)(sum / fmax(self->count, 1));
    self->spread = (float)sqrt(fmax(squares - sum * self->mean, 1e-9));
    return self->taps != NULL;
}

/* The values are parted at a threshold, which then moves midway between the two sides' means. A few
 * clicks are no second level. */
static bool is_eye_open(const word_template *self, const float *soft, double threshold) {
    double half = 0, scatter = 0, fewest = 0;
    for (int pass = 0; pass < 3; pass++) {
        double counts[2] = {1e-9, 1e-9}, sums[2] = {0}, squares = 0;
        for (const template_tap *tap = self->taps; tap < self->taps + self->count; tap++) {
            const double value = soft[tap->offset] - threshold;
            counts[value > 0]++;
            sums[value > 0] += value;
            squares += value * value;
        }
        const double low = sums[0] / counts[0], high = sums[1] / counts[1];
        threshold += (low + high) / 2;
        half = (high - low) / 2;
        scatter = (squares - low * sums[0] - high * sums[1]) / fmax(self->count - 2.0, 1);
        fewest = fmin(counts[0], counts[1]);
    }
    return half * half > DEVIATIONS * DEVIATIONS * scatter && fewest >= self->count / 8.0;
}

word_reading template_read(const word_template *self, const known_word *word, const float *soft) {
    const template_tap *end = self->taps + self->count;
    double mean = 0, squares = 1e-60, dot = 0, errors = 0, bias = 0;
    for (const template_tap *tap = self->taps; tap < end; tap++)
        mean += (double)soft[tap->offset] / self->count;
    for (const template_tap *tap = self->taps; tap < end; tap++) {
        squares += pow(soft[tap->offset] - mean, 2);
        dot += (soft[tap->offset] - mean) * (tap->level - self->mean);
    }
    word_reading made = {fmax(fmin(dot / self->spread / sqrt(squares), 1), -1),
                         dot / self->spread / self->spread};
    made.gain = word->may_be_inverted ? made.gain : fabs(made.gain);
    made.offset = mean - made.gain * self->mean;
    for (const template_tap *tap = self->taps; tap < end; tap++) {
        const double level = (soft[tap->offset] - made.offset) / made.gain;
        const bool is_right = fabs(fmax(fmin(level, 1), -1) - tap->level) <= word->gap / 2;
        errors += !is_right;
        bias += is_right ? level - tap->level : 0;
    }
    made.offset += made.gain * bias / fmax(self->count - errors, 1); /* without the wrong ones */
    const bool resolves = template_resolves_symbols(self->per_symbol);
    made.errors = (uint32_t)lround(resolves ? errors : errors / self->per_symbol);
    made.is_eye_open =
        resolves && word->gap == 2 && word->known >= EXACT_BITS && is_eye_open(self, soft, mean);
    return made;
}

payload_start template_read_payload(const word_template *self, const known_word *word,
                                    const float *soft, const word_reading *reading,
                                    uint32_t count) {
    payload_start made = {.count = count};
    for (uint32_t i = 0; i < count; i++) {
        const double middle = self->delay + (word->count + i + 0.5) * self->per_symbol;
        const float value = soft[lround(middle - self->width / 2.0)];
        made.bits |= (uint64_t)((value - reading->offset) * reading->gain > 0) << i;
    }
    return made;
}

bool payloads_are_alike(payload_start one, payload_start other) {
    const uint32_t slack = one.count / BITS_FOR_AN_ERROR,
                   ones = (uint32_t)__builtin_popcountll(one.bits);
    return ones > slack && ones + slack < one.count &&
           (uint32_t)__builtin_popcountll(one.bits ^ other.bits) <= slack;
}

double word_bits(const known_word *word) {
    return word->known * (word->is_manchester ? 0.5 : log2(fmin(2 / word->gap + 1, 4)));
}

uint32_t word_errors_allowed(const known_word *word) {
    const uint32_t bits =
        (uint32_t)(fmax(word_bits(word) + 1e-3 - EXACT_BITS, 0) / BITS_FOR_AN_ERROR);
    return word->is_manchester ? 2 * bits + 1 : bits;
}
