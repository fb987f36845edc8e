/* The impulse blanker of rules/blanking.h, run by a whole thread block. */
#ifndef KERNELS_MEASURE_BLANKER_CUH
#define KERNELS_MEASURE_BLANKER_CUH

#include "kernels/device/any_fft.cuh"
#include "rules/blanking.h"

/* Gives the whole warp the value of that rank, from 0, among its first 15 lanes' powers. */
DEVICE float ranked_of_lanes(float own, int rank) {
    const int lane = threadIdx.x % WARP;
    int under = 0;
#pragma unroll
    for (int other = 0; other < PERIODOGRAMS; other++)
        under += __shfl_sync(WHOLE_WARP, own, other) < own;
    const bool is_low_enough = lane < PERIODOGRAMS && under <= rank;
    return __int_as_float(warp_max(is_low_enough ? __float_as_int(own) : 0));
}

/* Gives the whole warp the background of the M samples that read(n) gives. */
template <class Read>
DEVICE float probed_background(const whitening_plan &plan, Read read) {
    const uint32_t first = (threadIdx.x % WARP % PROBES + 1) * probe_spacing(&plan);
    float sum = 0;
#pragma unroll
    for (uint32_t i = 0; i < PROBE_SAMPLES; i++)
        sum += power_of(read(first + i));
    return ranked_of_lanes(sum, BACKGROUND_RANK) / PROBE_SAMPLES;
}

/* Replaces the first `cells` values with those cells' limits. A round writes only below what the
 * later ones read. No sample has more than its cell's energy. Ends with a barrier. */
DEVICE void find_limits(const whitening_plan &plan, float onset, float *means, int cells) {
    for (int first = 0; first < cells; first += blockDim.x) {
        const int cell = first + threadIdx.x;
        const float *own = means + BLANKER_SPAN + cell;
        const bool is_loud = cell < cells && *own * static_cast<float>(plan.blanker.cell) > onset;
        const float limit = is_loud ? blanker_limit(&plan, onset, own) : onset;
        __syncthreads();
        if (cell < cells)
            means[cell] = limit;
    }
    __syncthreads();
}

/* read(n) gives sample n of those at the indices `all`. Calls write(n, sample) for those at the
 * indices `inner` that it blanks, and returns whether there are any. Starts and ends with a
 * barrier.
 */
template <class Read, class Write>
DEVICE bool blank_samples(const whitening_plan &plan, float onset, number_range all,
                          number_range inner, Read read, Write write) {
    __shared__ float means[BLANKER_MEANS];
    const int size = plan.blanker.cell, count = range_count(all), skew = all.first & (size - 1);
    const int cells = (skew + count + size - 1) >> log2_of(size);
    float carried = 0; /* a mean from the round before, whose samples may have changed since */
    bool is_changed = false;
    for (int first = 0; first < cells; first += CELLS_AT_ONCE) {
        const int own = min(cells - first, int{CELLS_AT_ONCE}), base = first * size - skew;
        __syncthreads();
        for (int i = threadIdx.x; i < own + 2 * BLANKER_SPAN; i += blockDim.x) {
            const int start = base + (i - BLANKER_SPAN) * size;
            float sum = 0;
            for (int n = max(start, 0); n < min(start + size, count); n++)
                sum += power_of(read(n));
            means[i] = i < BLANKER_SPAN ? carried : sum / static_cast<float>(size);
        }
        __syncthreads();
        carried = means[own + threadIdx.x % BLANKER_SPAN];
        find_limits(plan, onset, means, own);
        const int end = min_i64(inner.end - all.first, base + own * size);
        for (int n = max_i64(inner.first - all.first, base) + threadIdx.x; n < end;
             n += blockDim.x) {
            const float2 sample = read(n);
            const float power = power_of(sample), limit = means[(n - base) >> log2_of(size)];
            if (power <= limit)
                continue;
            const float gain = blanker_gain(power, limit);
            write(n, float2{sample.x * gain, sample.y * gain});
            is_changed = true;
        }
    }
    return __syncthreads_or(is_changed);
}

/* The same, for samples that lie among an FFT's points from `base` on. */
DEVICE bool blank_points(const whitening_plan &plan, float onset, number_range all,
                         number_range inner, float2 *points, uint32_t base) {
    return blank_samples(
        plan, onset, all, inner, [&](int n) { return points[spread(base + n)]; },
        [&](int n, float2 sample) { points[spread(base + n)] = sample; });
}

#endif
