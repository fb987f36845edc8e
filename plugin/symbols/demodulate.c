#include "plugin/symbols/demodulate.h"

#include <math.h>

/* By a Pade approximant, which is exact for small angles and is at most 0.0012 radians off. */
ALWAYS_INLINE float angle_of(float x, float y) {
    const float across = fabsf(x), up = fabsf(y);
    const float ratio = (up < across ? up : across) / ((up < across ? across : up) + 1e-37F);
    const float square = ratio * ratio;
    const float small = ratio * (105 + 55 * square) / (105 + square * (90 + 9 * square));
    const float acute = up < across ? small : (float)M_PI_2 - small;
    return copysignf(x < 0 ? (float)M_PI - acute : acute, y);
}

VECTORISED static void discriminate(const float *restrict z, size_t count, float *restrict out) {
    for (size_t k = 0; k < count; k++) {
        const float *now = z + 2 * k, *next = now + 2;
        out[k] = angle_of(next[0] * now[0] + next[1] * now[1], next[1] * now[0] - next[0] * now[1]);
    }
}

VECTORISED static void take_envelope(const cf32 *restrict z, size_t count, float *restrict out) {
    for (size_t k = 0; k < count; k++)
        out[k] = sqrtf(power_of(z[k]));
}

void demodulate(demodulator kind, const cf32 *samples, size_t count, float *out) {
    if (kind == DEMODULATOR_DISCRIMINATOR)
        discriminate((const float *)samples, count, out);
    else if (kind == DEMODULATOR_ENVELOPE)
        take_envelope(samples, count, out);
    else
        for (size_t k = 0; k < count; k++)
            out[k] = crealf(samples[k]);
}

void moving_mean(const float *values, size_t count, uint32_t width, float *out) {
    const double each = 1.0 / width;
    double sum = 0;
    for (size_t k = 0; k + 1 < width && k < count; k++)
        sum += values[k];
    for (size_t k = 0, newest = width - 1; newest < count; k++, newest++) {
        out[k] = (float)((sum + values[newest]) * each);
        sum += (double)values[newest] - values[k];
    }
}

/* A soft decision about the mean of the next symbols, which scrambling keeps in the middle. */
static void slice(const float *soft, size_t count, size_t span, float *out) {
    double sum = 0, squares = 0;
    for (size_t k = count; k-- > 0;) {
        const double added = soft[k], dropped = k + span < count ? soft[k + span] : 0;
        sum += added - dropped;
        squares += added * added - dropped * dropped;
        const double held = (double)(k + span < count ? span : count - k), mean = sum / held;
        const double spread = sqrt(fmax(squares / held - mean * mean, 1e-60));
        out[k] = (float)fmax(fmin(2 * (added - mean) / spread, 1), -1);
    }
}

/* The exclusive or of two bits is the product of their levels, and of minus the level of a 1. */
void descramble(const known_word *word, double per_symbol, const float *soft, size_t count,
                float *spare, float *out) {
    slice(soft, count, (size_t)(SLICER_SYMBOLS * per_symbol), spare);
    memcpy(out, spare, count * sizeof *out);
    for (int i = 0; i < MOST_SCRAMBLER_TAPS && word->scrambler[i]; i++) {
        const size_t delay = (size_t)lround(word->scrambler[i] * per_symbol);
        for (size_t k = delay; k < count; k++)
            out[k] *= -word->one * spare[k - delay];
    }
}
