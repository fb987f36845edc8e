/* A block's FFT of any power of two, in place, in shared memory or in a spill of global memory.
 *
 * Point n lies at spread(n). The forward transform leaves bin k at the place whose bits are k's
 * reversed, and the inverse takes it from there, so a filter need never reorder. Each pass is up to
 * four radix-2 stages in registers. Several short transforms may lie end to end, and run as one. */
#ifndef KERNELS_DEVICE_ANY_FFT_CUH
#define KERNELS_DEVICE_ANY_FFT_CUH

#include "kernels/device/energy.cuh"

/* Where each thread block of a launch keeps its points. */
struct fft_room {
    float2 *spill; /* or null, for shared memory */
    uint32_t points;

    __host__ DEVICE size_t places() const { return spread(points); }

    DEVICE float2 *of_block(size_t block) const {
        return spill ? spill + block * places() : block_memory<float2>();
    }
};

DEVICE uint32_t bits_reversed(uint32_t bin, uint32_t size) {
    return __brev(bin) >> (32 - log2_of(size));
}

/* w * exp(-j 2 pi sixteenths / 16), for sixteenths < 8. */
DEVICE float2 rotated(float2 w, int sixteenths) {
    if (sixteenths % 4 == 0)
        return sixteenths == 0 ? w : float2{w.y, -w.x};
    return times(w, sixteenth_root(sixteenths));
}

template <bool INVERSE>
DEVICE void butterfly(float2 &a, float2 &b, float2 w) {
    const float2 other = INVERSE ? times(b, conjugate(w)) : b;
    const float2 difference = {a.x - other.x, a.y - other.y};
    a = {a.x + other.x, a.y + other.y};
    b = INVERSE ? difference : times(difference, w);
}

/* Cuts each transform of `length` points into 2^STAGES shorter ones, or joins them again. */
template <int STAGES, bool INVERSE>
DEVICE void fft_pass(float2 *points, uint32_t count, uint32_t length) {
    constexpr int RADIX = 1 << STAGES;
    const uint32_t stride = length / RADIX;
    for (uint32_t number = threadIdx.x; number < count / RADIX; number += blockDim.x) {
        const uint32_t column = number & (stride - 1), first = (number - column) * RADIX + column;
        float2 own[RADIX], twiddles[STAGES];
#pragma unroll
        for (int i = 0; i < RADIX; i++)
            own[i] = points[spread(first + i * stride)];
        twiddles[0] = phasor(static_cast<float>(column) / static_cast<float>(length));
#pragma unroll
        for (int stage = 1; stage < STAGES; stage++)
            twiddles[stage] = times(twiddles[stage - 1], twiddles[stage - 1]);
#pragma unroll
        for (int order = 0; order < STAGES; order++) {
            const int stage = INVERSE ? STAGES - 1 - order : order, apart = RADIX / 2 >> stage;
#pragma unroll
            for (int i = 0; i < RADIX; i++)
                if ((i & apart) == 0)
                    butterfly<INVERSE>(own[i], own[i | apart],
                                       rotated(twiddles[stage], i % apart * 8 / apart));
        }
#pragma unroll
        for (int i = 0; i < RADIX; i++)
            points[spread(first + i * stride)] = own[i];
    }
    __syncthreads();
}

/* Transforms `count` points, `size` at a time, with no scaling. Starts and ends with a barrier. */
template <bool INVERSE>
__device__ void any_fft(float2 *points, uint32_t count, uint32_t size) {
    const int odd_stages = log2_of(size) % 4;
    __syncthreads();
    for (uint32_t length = POINTS; INVERSE && length <= size; length *= POINTS)
        fft_pass<4, INVERSE>(points, count, length);
    if (odd_stages == 1)
        fft_pass<1, INVERSE>(points, count, size);
    else if (odd_stages == 2)
        fft_pass<2, INVERSE>(points, count, size);
    else if (odd_stages == 3)
        fft_pass<3, INVERSE>(points, count, size);
    for (uint32_t length = size >> odd_stages; !INVERSE && length > 1; length /= POINTS)
        fft_pass<4, INVERSE>(points, count, length);
}

#endif
