/* How a block's threads share the loops of the code under peaks/. peaks/portable.h has its rules.
 *
 * A loop has a barrier at each end. So all threads have read what it overwrites, and all see what
 * it has written. A sum gives every thread the same bits, so they all take the same branches. */
#ifndef KERNELS_CONFIRM_TOGETHER_CUH
#define KERNELS_CONFIRM_TOGETHER_CUH

#include "kernels/confirm/complex.cuh"

constexpr unsigned MOST_CONFIRM_THREADS = 512, MOST_COMBINED = 12;

struct between_barriers {
    bool is_open = true;
    DEVICE between_barriers() { __syncthreads(); }
    DEVICE ~between_barriers() { __syncthreads(); }
};

/* Blocks are at different places in the code, and often wait for the instruction cache. So it is
 * kept small, and is neither inlined nor unrolled. */
#define PORTABLE __device__ __noinline__
#define PORTABLE_INLINE static DEVICE
#define FOR_EACH(k, count)                                                                         \
    for (between_barriers loop; loop.is_open; loop.is_open = false)                                \
    _Pragma("unroll 1") for (decltype(+(count)) k = threadIdx.x; k < (count); k += blockDim.x)
#define ONCE FOR_EACH(first_thread, 1)
#define ADD_UP(...) combine([](auto a, auto b) { return a + b; }, __VA_ARGS__)

template <class T, class Join>
DEVICE T joined_in_warp(Join join, T value) {
    for (unsigned apart = WARP / 2; apart > 0; apart /= 2)
        value = join(value, __shfl_xor_sync(WHOLE_WARP, value, apart));
    return value;
}

template <class T, class Join>
DEVICE complex_of<T> joined_in_warp(Join join, complex_of<T> value) {
    return {joined_in_warp(join, value.real), joined_in_warp(join, value.imaginary)};
}

/* Room for a value of each warp, for the most values that are combined at once. */
DEVICE double2 *of_warps(unsigned number) {
    __shared__ double2 places[MOST_COMBINED][MOST_CONFIRM_THREADS / WARP];
    return places[number];
}

/* Replaces each value by `join` over the block's threads. It follows a FOR_EACH. */
template <class Join, class... Values>
DEVICE void combine(Join join, Values &...values) {
    static_assert(sizeof...(values) <= MOST_COMBINED);
    ((values = joined_in_warp(join, values)), ...);
    if (blockDim.x == WARP)
        return;
    unsigned written = 0, read = 0;
    if (threadIdx.x % WARP == 0)
        ((reinterpret_cast<Values *>(of_warps(written++))[threadIdx.x / WARP] = values), ...);
    __syncthreads();
    const auto over_warps = [&](auto &value) {
        const auto *each = reinterpret_cast<decltype(&value)>(of_warps(read++));
        value = each[0];
#pragma unroll 1
        for (unsigned warp = 1; warp < blockDim.x / WARP; warp++)
            value = join(value, each[warp]);
    };
    (over_warps(values), ...);
}

#endif
