/* Integer arithmetic for the host and the device. */
#ifndef BACKEND_INTEGERS_H
#define BACKEND_INTEGERS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __CUDACC__
#define HOST_DEVICE static inline __host__ __device__
#else
#define HOST_DEVICE static inline
#endif

HOST_DEVICE uint64_t min_u64(uint64_t a, uint64_t b) {
    return a < b ? a : b;
}

HOST_DEVICE uint64_t max_u64(uint64_t a, uint64_t b) {
    return a > b ? a : b;
}

HOST_DEVICE uint64_t divide_up(uint64_t a, uint64_t b) {
    return (a + b - 1) / b;
}

HOST_DEVICE uint64_t power_of_two_from(uint64_t least) {
    uint64_t power = 1;
    while (power < least)
        power *= 2;
    return power;
}

HOST_DEVICE int log2_of(uint64_t power_of_two) {
#ifdef __CUDA_ARCH__
    return __ffsll((long long)power_of_two) - 1;
#else
    return __builtin_ctzll(power_of_two);
#endif
}

/* From `first` up to `end`, which is left out. */
typedef struct {
    int64_t first, end;
} number_range;

HOST_DEVICE int64_t min_i64(int64_t a, int64_t b) {
    return a < b ? a : b;
}

HOST_DEVICE int64_t max_i64(int64_t a, int64_t b) {
    return a > b ? a : b;
}

HOST_DEVICE size_t range_count(number_range range) {
    return (size_t)max_i64(range.end - range.first, 0);
}

HOST_DEVICE number_range range_overlap(number_range a, number_range b) {
    const number_range both = {max_i64(a.first, b.first), min_i64(a.end, b.end)};
    return both;
}

#endif
