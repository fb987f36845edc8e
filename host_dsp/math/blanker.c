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

VECTORISED bool blanker_run(const whitening_plan *plan, float onset, number_range all,
                            number_range inner, cf32 *samples) {
    const size_t size = plan->blanker.cell, count = range_count(all);
    const size_t skew = (size_t)all.first & (size - 1), cells = divide_up(skew + count, size);
    const float each = 1 / (float)size;
    float padded[BLANKER_MEANS] = {0}, *means = padded + BLANKER_SPAN;
    means[0] = each * short_energy(samples, size - skew);
    for (size_t i = 1; i + 1 < cells; i++)
        means[i] = each * short_energy(samples + i * size - skew, size & -(size_t)VECTOR_SAMPLES);
    const size_t last = (cells - 1) * size - skew;
    means[cells - 1] = each * short_energy(samples + last, count - last);
    float bounds[BLANKER_MEANS];
    bound_limits(plan, onset, means, cells, bounds);
    bool is_changed = false;
    for (size_t i = 0; i < cells; i++) {
        if (means[i] <= each * bounds[i]) /* no sample has more than its cell's energy */
            continue;
        const int64_t start = all.first + (int64_t)(i * size - skew);
        const number_range cell =
            range_overlap((number_range){start, start + (int64_t)size}, inner);
        cf32 *own = samples + (cell.first - all.first);
        if (has_power_over(own, range_count(cell), bounds[i]))
            is_changed |= blank_cell(plan, onset, means + i, own, range_count(cell));
    }
    return is_changed;
}
