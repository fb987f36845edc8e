/* The 16-bit FFT on AVX-512. A vector holds a whole row: its real parts, and then its imaginary
 * ones. fixed_split_rows.c has the same arithmetic, more plainly. */
#include "host_dsp/fft/fixed_fft.h"

#ifdef __x86_64__
#include <immintrin.h>

#define FIXED_ROWS __attribute__((target("avx512bw")))
#define INLINED FIXED_ROWS ALWAYS_INLINE
#define REAL_PARTS 0x0000FFFFU

typedef __m512i fixed_row;

INLINED __m256i half_read(const void *values) {
    return _mm256_loadu_si256((const __m256i *)values);
}

INLINED __m256i imaginary_half(fixed_row a) {
    return _mm512_extracti64x4_epi64(a, 1);
}

INLINED fixed_row swap_parts(fixed_row a) {
    return _mm512_shuffle_i64x2(a, a, 0x4E);
}

INLINED fixed_row row_read(const int16_t *real, const int16_t *imaginary) {
    return _mm512_inserti64x4(_mm512_castsi256_si512(half_read(real)), half_read(imaginary), 1);
}

INLINED fixed_row row_sum(fixed_row a, fixed_row b) {
    return _mm512_adds_epi16(a, b);
}

INLINED fixed_row row_difference(fixed_row a, fixed_row b) {
    return _mm512_subs_epi16(a, b);
}

/* The real parts of one, and the imaginary parts of the other. */
INLINED fixed_row parts_of(fixed_row real, fixed_row imaginary) {
    return _mm512_mask_blend_epi16(REAL_PARTS, imaginary, real);
}

INLINED void row_butterfly_turned(fixed_row a, fixed_row b, fixed_row *less, fixed_row *more) {
    const fixed_row sum = row_sum(a, swap_parts(b)), difference = row_difference(a, swap_parts(b));
    *less = parts_of(sum, difference);
    *more = parts_of(difference, sum);
}

/* No factor is -32,768, so no product is, and one can be negated without saturation. */
INLINED fixed_row row_times(fixed_row a, fixed_value by) {
    const fixed_row across = _mm512_mulhrs_epi16(swap_parts(a), _mm512_set1_epi32(by.imaginary));
    return row_sum(_mm512_mulhrs_epi16(a, _mm512_set1_epi32(by.real)),
                   _mm512_mask_sub_epi16(across, REAL_PARTS, _mm512_setzero_si512(), across));
}

INLINED void row_raise_powers(fixed_row a, uint16_t *powers) {
    const fixed_row squares = _mm512_mulhrs_epi16(a, a);
    const __m256i own = _mm256_adds_epu16(_mm512_castsi512_si256(squares), imaginary_half(squares));
    _mm256_storeu_si256((__m256i *)powers, _mm256_max_epu16(half_read(powers), own));
}

typedef struct {
    fixed_row magnitudes; /* unsigned */
} part_range;

INLINED void range_widen(part_range *self, fixed_row a) {
    self->magnitudes = _mm512_max_epu16(self->magnitudes, _mm512_abs_epi16(a));
}

INLINED void range_write_magnitudes(part_range self, int16_t *out) {
    const __m256i highest =
        _mm256_max_epu16(_mm512_castsi512_si256(self.magnitudes), imaginary_half(self.magnitudes));
    _mm256_storeu_si256((__m256i *)out, _mm256_min_epu16(highest, _mm256_set1_epi16(INT16_MAX)));
}

#include "host_dsp/fft/fixed_passes.h"

FIXED_ROWS void fixed_fft_run_whole_rows(const fixed_fft *self, const fixed_value *reference,
                                         const int16_t *input, void *work,
                                         uint16_t (*powers)[FIXED_LANES]) {
    run_passes(self, reference, input, work, powers);
}
#endif
