#include "host_dsp/math/soft_symbols.h"

#include <string.h>

enum { DEMODULATED, SOFT, DESCRAMBLED, MATCHES, ARRAYS };

VECTORISED static void discriminate(const float *restrict z, size_t count, float *restrict out) {
    for (size_t k = 0; k < count; k++)
        out[k] = discriminated(z + 2 * k);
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

/* A running sum takes several cycles for each value, so a few values are summed afresh. */
VECTORISED void moving_mean(const float *restrict values, size_t count, uint32_t width,
                            float *restrict out) {
    enum { WIDEST_AFRESH = 16 };
    const double each = 1.0 / width;
    const size_t whole = count + 1 - min_u64(count + 1, width);
    if (width <= WIDEST_AFRESH) {
        for (size_t k = 0; k < whole; k++)
            out[k] = values[k] * (float)each;
        for (size_t later = 1; later < width; later++)
            for (size_t k = 0; k < whole; k++)
                out[k] += values[k + later] * (float)each;
        return;
    }
    double sum = 0;
    for (size_t k = 0; k + 1 < width && k < count; k++)
        sum += values[k];
    for (size_t k = 0, newest = width - 1; k < whole; k++, newest++) {
        out[k] = (float)((sum + values[newest]) * each);
        sum += (double)values[newest] - values[k];
    }
}

static void slice(const float *soft, size_t count, size_t span, float *out) {
    double sum = 0, squares = 0;
    for (size_t k = count; k-- > 0;) {
        const double added = soft[k], dropped = k + span < count ? soft[k + span] : 0;
        sum += added - dropped;
        squares += added * added - dropped * dropped;
        const double held = (double)(k + span < count ? span : count - k), mean = sum / held;
        out[k] = sliced((float)(added - mean), (float)(squares / held - mean * mean));
    }
}

static void descramble(const match_plan *plan, const word_template *shape, const float *soft,
                       size_t count, float *spare, float *out) {
    slice(soft, count, slicer_span(shape), spare);
    memcpy(out, spare, count * sizeof *out);
    for (int tap = 0; tap < MOST_SCRAMBLER_TAPS && plan->scrambler[tap]; tap++) {
        const size_t delay = scrambler_delay(plan, shape, tap);
        for (size_t k = delay; k < count; k++)
            out[k] *= -plan->one * spare[k - delay];
    }
}

VECTORISED static void correlate(const word_template *shape, const float *soft, size_t lags,
                                 float *out) {
    const word_template own = *shape;
    for (size_t first = 0; first < lags; first += TEMPLATE_TILE) {
        float sums[TEMPLATE_TILE] = {0}, squares[TEMPLATE_TILE] = {0}, dots[TEMPLATE_TILE] = {0};
        const float *base = soft + first + own.taps->offset;
        for (const template_tap *tap = own.taps; tap < own.taps + own.count; tap++) {
            const float *values = soft + first + tap->offset, weight = tap->level - own.mean;
#pragma omp simd
            for (size_t k = 0; k < TEMPLATE_TILE; k++) {
                const float value = values[k] - base[k];
                sums[k] += value;
                squares[k] += value * value;
                dots[k] += value * weight;
            }
        }
        for (size_t k = 0; k < TEMPLATE_TILE; k++)
            out[first + k] = match_of(&own, sums[k], squares[k], dots[k]);
    }
}

static size_t array_size(const match_plan *plan) {
    return (size_t)plan->before + plan->block + plan->ahead + 2ULL * TEMPLATE_TILE;
}

size_t match_scratch(const match_plan *plan) {
    return ARRAYS * array_size(plan);
}

void match_lags(const match_plan *plan, const cf32 *samples, size_t lags, float *scratch,
                void (*use)(void *context, const template_matches *found), void *context) {
    const size_t size = array_size(plan), count = plan->before + lags + plan->ahead - 1;
    float *means = scratch + SOFT * size, *matches = scratch + MATCHES * size;
    float *soft = plan->scrambler[0] ? scratch + DESCRAMBLED * size : means;
    demodulate(plan->kind, samples - plan->before, count, scratch);
    for (uint32_t i = 0, width = 0; i < plan->rates * plan->each; i++) {
        const word_template *shape = &plan->templates[i];
        if (shape->width != width)
            moving_mean(scratch, count, width = shape->width, means);
        if (soft != means && i % plan->each == 0)
            descramble(plan, shape, means, count - width + 1, matches, soft);
        correlate(shape, soft + plan->before - 1, lags + 2, matches);
        use(context,
            &(template_matches){i, scratch + plan->before, soft + plan->before, matches + 1});
    }
}
