/* From a channel's samples to the match of a word, at every lag:
 *
 *     demodulate -> moving mean over most of a symbol -> [slice, descramble] -> correlate
 *
 * The match is Pearson's correlation coefficient, which ignores the values' gain and offset. */
#ifndef RULES_SOFT_SYMBOLS_H
#define RULES_SOFT_SYMBOLS_H

#include "backend/channels.h"

/* A slicer finds the middle of its levels from so many symbols that follow, as there may be only
 * noise before a packet. */
enum { SLICER_SYMBOLS = 48 };

/* By a Pade approximant, which is exact for small angles and is at most 0.0012 radians off. */
HOST_DEVICE float angle_of(float x, float y) {
    const float across = fabsf(x), up = fabsf(y);
    const float ratio = (up < across ? up : across) / ((up < across ? across : up) + 1e-37F);
    const float square = ratio * ratio;
    const float small = ratio * (105 + 55 * square) / (105 + square * (90 + 9 * square));
    const float acute = up < across ? small : (float)M_PI_2 - small;
    return copysignf(x < 0 ? (float)M_PI - acute : acute, y);
}

/* The radians from one sample to the next, which follows it as I, Q. */
HOST_DEVICE float discriminated(const float *now) {
    const float *next = now + 2;
    return angle_of(next[0] * now[0] + next[1] * now[1], next[1] * now[0] - next[0] * now[1]);
}

HOST_DEVICE size_t slicer_span(const word_template *shape) {
    return (size_t)(SLICER_SYMBOLS * shape->per_symbol);
}

/* A soft decision from -1 to 1, on a value less the mean, which scrambling keeps in the middle. */
HOST_DEVICE float sliced(float value, float variance) {
    return fmaxf(fminf(2 * value / sqrtf(fmaxf(variance, 1e-36F)), 1), -1);
}

/* The exclusive or of two bits is the product of their levels, and of minus the level of a 1. So a
 * descrambler multiplies by the decisions so many samples before, for each of its taps. */
HOST_DEVICE size_t scrambler_delay(const match_plan *plan, const word_template *shape, int tap) {
    return (size_t)lround(plan->scrambler[tap] * shape->per_symbol);
}

/* From sums over the taps: of the values, of their squares, and of their products with the levels
 * less their mean. The values are less the first tap's, so that an offset costs no precision. */
HOST_DEVICE float match_of(const word_template *shape, float sum, float squares, float dot) {
    const float each = 1 / (float)shape->count;
    return dot / (shape->spread * sqrtf(squares - sum * sum * each + 1e-36F));
}

HOST_DEVICE bool is_match(const word_template *shape, float match, float least) {
    return (match >= least) | (shape->may_be_inverted & (match <= -least));
}

#endif
