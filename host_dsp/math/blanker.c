#include "host_dsp/math/blanker.h"

#include "host_dsp/math/samples.h"

enum { VECTOR_SAMPLES = sizeof(float8) / sizeof(cf32) };

ALWAYS_INLINE float short_energy(const cf32 *samples, size_t count) {
    float8 sums = {0};
    size_t n = 0;
    for (; n + VECTOR_SAMPLES <= count; n += VECTOR_SAMPLES)
        sums += READ8(samples + n) * READ8(samples + n);
    float sum = sum_of_lanes(&sums);
    for (size_t rest = 0; rest < count % VECTOR_SAMPLES; rest++)
        sum += power_of(samples[n + rest]);
    return sum;
}

/* The powers' order does not matter, so no shuffle crosses a vector's halves. */
ALWAYS_INLINE bool has_power_over(const cf32 *samples, size_t count, float level) {
    places8 over = {0};
    size_t n = 0;
#pragma GCC unroll 2
    for (; n + 2ULL * VECTOR_SAMPLES <= count; n += 2ULL * VECTOR_SAMPLES) {
        const float8 a = READ8(samples + n), b = READ8(samples + n + VECTOR_SAMPLES);
        const float8 real = SHUFFLE(places8, a, b, 0, 2, 8, 10, 4, 6, 12, 14);
        const float8 imaginary = SHUFFLE(places8, a, b, 1, 3, 9, 11, 5, 7, 13, 15);
        over |= real * real + imaginary * imaginary > level;
    }
    const float8 flags = __builtin_convertvector(over, float8);
    bool is_over = sum_of_lanes(&flags) != 0;
    for (size_t rest = 0; rest < count % (2ULL * VECTOR_SAMPLES); rest++)
        is_over |= power_of(samples[n + rest]) > level;
    return is_over;
}

VECTORISED float blanker_background(const whitening_plan *plan, const cf32 *samples) {
    float energies[PROBES];
    for (size_t i = 0; i < PROBES; i++)
        energies[i] = short_energy(samples + (i + 1) * probe_spacing(plan), PROBE_SAMPLES);
    sort_powers(energies, PROBES);
    return energies[BACKGROUND_RANK] / PROBE_SAMPLES;
}

VECTORISED bool blanker_is_needed(const cf32 *samples, size_t count, float onset) {
    return onset < INFINITY && power_bound(samples_largest_part(samples, count)) > onset &&
           has_power_over(samples, count, onset);
}

/* A lower bound on each cell's limit, from the spans before and after it. Within a burst that is
 * enough to keep the cell, and costs less than the limit. Each round doubles the minima's span. */
ALWAYS_INLINE void bound_limits(const whitening_plan *plan, float onset, const float *means,
                                size_t cells, float *restrict bounds) {
    const size_t span = plan->blanker.span;
    size_t count = cells + 2 * span;
    memcpy(bounds, means - span, count * sizeof *bounds);
    for (size_t half = 1; half < span; count -= half, half *= 2)
        for (size_t i = 0; i < count - half; i++)
            bounds[i] = lower_power(bounds[i], bounds[i + half]);
    for (size_t i = 0; i < cells; i++)
        bounds[i] = higher_power(onset, plan->blanker.ratio *
                                            higher_power(bounds[i], bounds[i + span + 1]));
}

ALWAYS_INLINE bool blank_cell(const whitening_plan *plan, float onset, const float *means,
                              cf32 *samples, size_t count) {
    const float limit = blanker_limit(plan, onset, means);
    int changed = 0;
    for (size_t n = 0; n < count; n++) {
        const float power = power_of(samples[n]);
        changed |= power > limit;
        samples[n] *= power > limit ? blanker_gain(power, limit) : 1;
    }
    return changed;
}

/* The cells that lie over some samples. The first and the last may have only a part. */
typedef struct {
    cf32 *samples;
    int64_t size, skew, count;
} cell_run;

ALWAYS_INLINE number_range samples_in(cell_run run, int64_t cell) {
    const int64_t first = cell * run.size - run.skew;
    return range_overlap((number_range){first, first + run.size}, (number_range){0, run.count});
}

ALWAYS_INLINE void take_means(cell_run run, number_range cells, float *restrict means) {
    const float each = 1 / (float)run.size;
    const int64_t whole = min_i64((run.skew + run.count) / run.size, cells.end);
    for (int64_t i = cells.first; i < cells.end; i++) {
        const number_range own = samples_in(run, i);
        *means++ = range_count(own) > 0
                       ? each * short_energy(run.samples + own.first, range_count(own))
                       : 0;
        for (; i + 1 < whole; i++)
            *means++ = each * short_energy(run.samples + (i + 1) * run.size - run.skew,
                                           (size_t)run.size & -(size_t)VECTOR_SAMPLES);
    }
}

/* Each round keeps the last means of the one before, whose samples may have changed since. */
VECTORISED bool blanker_run(const whitening_plan *plan, float onset, number_range all,
                            number_range inner, cf32 *samples) {
    const int64_t size = plan->blanker.cell;
    const cell_run run = {samples, size, all.first & (size - 1), all.end - all.first};
    const number_range wanted = {inner.first - all.first, inner.end - all.first};
    float padded[BLANKER_MEANS], bounds[BLANKER_MEANS], *means = padded + BLANKER_SPAN;
    memset(padded, 0, BLANKER_SPAN * sizeof *padded);
    bool is_changed = false;
    for (int64_t first = 0; first * size < run.skew + run.count; first += CELLS_AT_ONCE) {
        const int64_t cells =
            min_i64((run.skew + run.count + size - 1) / size - first, CELLS_AT_ONCE);
        take_means(run, (number_range){first, first + cells + BLANKER_SPAN}, means);
        bound_limits(plan, onset, means, (size_t)cells, bounds);
        for (int64_t i = 0; i < cells; i++) {
            if (means[i] * (float)size <= bounds[i]) /* no sample has more than its cell's energy */
                continue;
            const number_range own = range_overlap(samples_in(run, first + i), wanted);
            if (has_power_over(samples + own.first, range_count(own), bounds[i]))
                is_changed |=
                    blank_cell(plan, onset, means + i, samples + own.first, range_count(own));
        }
        memmove(padded, padded + cells, BLANKER_SPAN * sizeof *padded);
    }
    return is_changed;
}
