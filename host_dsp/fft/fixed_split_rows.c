/* The 16-bit FFT on AVX2 or NEON, with a row's real and imaginary parts in separate vectors. A
 * product is of Q15 values, and is rounded to the nearest. */
#include "host_dsp/fft/fixed_fft.h"

#if defined(__x86_64__)
#include <immintrin.h>
#define FIXED_ROWS __attribute__((target("avx2")))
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
#define INLINED FIXED_ROWS ALWAYS_INLINE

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

INLINED fixed_row row_read(const int16_t *real, const int16_t *imaginary) {
    return (fixed_row){LANES_READ(real), LANES_READ(imaginary)};
}

INLINED fixed_row row_sum(fixed_row a, fixed_row b) {
    return (fixed_row){lanes_sum(a.real, b.real), lanes_sum(a.imaginary, b.imaginary)};
}

INLINED fixed_row row_difference(fixed_row a, fixed_row b) {
    return (fixed_row){lanes_difference(a.real, b.real),
                       lanes_difference(a.imaginary, b.imaginary)};
}

/* a - j b, and a + j b. */
INLINED void row_butterfly_turned(fixed_row a, fixed_row b, fixed_row *less, fixed_row *more) {
    *less = (fixed_row){lanes_sum(a.real, b.imaginary), lanes_difference(a.imaginary, b.real)};
    *more = (fixed_row){lanes_difference(a.real, b.imaginary), lanes_sum(a.imaginary, b.real)};
}

INLINED fixed_row row_times(fixed_row a, fixed_value by) {
    const fixed_row b = {LANES_OF_PAIR(by.real), LANES_OF_PAIR(by.imaginary)};
    return (fixed_row){
        lanes_difference(lanes_product(a.real, b.real), lanes_product(a.imaginary, b.imaginary)),
        lanes_sum(lanes_product(a.real, b.imaginary), lanes_product(a.imaginary, b.real))};
}

/* To |a|^2 / 2^15, to within 1. That is unsigned, as the square of -1 does not fit otherwise. */
INLINED void row_raise_powers(fixed_row a, uint16_t *powers) {
    const fixed_lanes own =
        lanes_unsigned_sum(lanes_product(a.real, a.real), lanes_product(a.imaginary, a.imaginary));
    const fixed_lanes higher = lanes_unsigned_higher(LANES_READ(powers), own);
    LANES_WRITE(powers, higher);
}

/* Of each lane's real and imaginary parts. */
typedef struct {
    fixed_lanes highest, lowest;
} part_range;

INLINED void range_widen(part_range *self, fixed_row a) {
    self->highest = lanes_higher(self->highest, lanes_higher(a.real, a.imaginary));
    self->lowest = lanes_lower(self->lowest, lanes_lower(a.real, a.imaginary));
}

INLINED void range_write_magnitudes(part_range self, int16_t *out) {
    LANES_WRITE(out, lanes_higher(self.highest, lanes_difference(LANES_OF_PAIR(0), self.lowest)));
}

#include "host_dsp/fft/fixed_passes.h"

FIXED_ROWS void fixed_fft_run_split_rows(const fixed_fft *self, const fixed_value *reference,
                                         const int16_t *input, void *work,
                                         uint16_t (*powers)[FIXED_LANES]) {
    run_passes(self, reference, input, work, powers);
}
#endif
