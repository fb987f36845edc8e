/* Saturating arithmetic on 16 complex values of 16 bits, with AVX2 or NEON. A product is of Q15
 * values, and is rounded to the nearest. FIXED_ROWS is defined if the target may have either. */
#ifndef HOST_DSP_FFT_FIXED_ROWS_H
#define HOST_DSP_FFT_FIXED_ROWS_H

#include "host_dsp/math/vector.h"

#if defined(__x86_64__)
#include <immintrin.h>
#define FIXED_ROWS __attribute__((target("avx2")))
#define FIXED_ROWS_CAN_RUN __builtin_cpu_supports("avx2")
typedef __m256i fixed_lanes;
#define LANEWISE(name, x86, arm)                                                                   \
    FIXED_ROWS ALWAYS_INLINE fixed_lanes name(fixed_lanes a, fixed_lanes b) {                      \
        return x86(a, b);                                                                          \
    }
#define LANES_READ(values) _mm256_loadu_si256((const __m256i *)(values))
#define LANES_WRITE(values, lanes) _mm256_storeu_si256((__m256i *)(values), lanes)
#define LANES_OF_PAIR(pair) _mm256_set1_epi32(pair)

#elif defined(__aarch64__)
#include <arm_neon.h>
#define FIXED_ROWS
#define FIXED_ROWS_CAN_RUN 1
typedef int16x8x2_t fixed_lanes;
#define LANEWISE(name, x86, arm)                                                                   \
    ALWAYS_INLINE fixed_lanes name(fixed_lanes a, fixed_lanes b) {                                 \
        return (fixed_lanes){{arm(a.val[0], b.val[0]), arm(a.val[1], b.val[1])}};                  \
    }
#define UNSIGNED(operation, a, b) (int16x8_t) operation((uint16x8_t)(a), (uint16x8_t)(b))
#define UNSIGNED_SUM(a, b) UNSIGNED(vqaddq_u16, a, b)
#define UNSIGNED_HIGHER(a, b) UNSIGNED(vmaxq_u16, a, b)
#define LANES_READ(values)                                                                         \
    ((fixed_lanes){                                                                                \
        {vld1q_s16((const int16_t *)(values)), vld1q_s16((const int16_t *)(values) + 8)}})
#define LANES_WRITE(values, lanes)                                                                 \
    (vst1q_s16((int16_t *)(values), (lanes).val[0]),                                               \
     vst1q_s16((int16_t *)(values) + 8, (lanes).val[1]))
#define LANES_OF_PAIR(pair)                                                                        \
    ((fixed_lanes){{(int16x8_t)vdupq_n_s32(pair), (int16x8_t)vdupq_n_s32(pair)}})
#endif

#ifdef FIXED_ROWS
LANEWISE(lanes_sum, _mm256_adds_epi16, vqaddq_s16)
LANEWISE(lanes_difference, _mm256_subs_epi16, vqsubq_s16)
LANEWISE(lanes_product, _mm256_mulhrs_epi16, vqrdmulhq_s16)
LANEWISE(lanes_higher, _mm256_max_epi16, vmaxq_s16)
LANEWISE(lanes_lower, _mm256_min_epi16, vminq_s16)
LANEWISE(lanes_unsigned_sum, _mm256_adds_epu16, UNSIGNED_SUM)
LANEWISE(lanes_unsigned_higher, _mm256_max_epu16, UNSIGNED_HIGHER)

typedef struct __attribute__((may_alias)) {
    fixed_lanes real, imaginary;
} fixed_row;

FIXED_ROWS ALWAYS_INLINE fixed_row fixed_sum(fixed_row a, fixed_row b) {
    return (fixed_row){lanes_sum(a.real, b.real), lanes_sum(a.imaginary, b.imaginary)};
}

FIXED_ROWS ALWAYS_INLINE fixed_row fixed_difference(fixed_row a, fixed_row b) {
    return (fixed_row){lanes_difference(a.real, b.real),
                       lanes_difference(a.imaginary, b.imaginary)};
}

FIXED_ROWS ALWAYS_INLINE fixed_row fixed_product(fixed_row a, fixed_row b) {
    return (fixed_row){
        lanes_difference(lanes_product(a.real, b.real), lanes_product(a.imaginary, b.imaginary)),
        lanes_sum(lanes_product(a.real, b.imaginary), lanes_product(a.imaginary, b.real))};
}

/* |a|^2 / 2^15, to within 1. It is unsigned, as the square of -1 does not fit otherwise. */
FIXED_ROWS ALWAYS_INLINE fixed_lanes fixed_power(fixed_row a) {
    return lanes_unsigned_sum(lanes_product(a.real, a.real),
                              lanes_product(a.imaginary, a.imaginary));
}
#endif

#endif
