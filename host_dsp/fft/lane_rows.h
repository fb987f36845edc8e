/* Arithmetic on rows: vectors of LANES complex values, in split-complex form. The including file
 * defines LANES, and FOR_LANES as the target attribute. */
#ifndef HOST_DSP_FFT_LANE_ROWS_H
#define HOST_DSP_FFT_LANE_ROWS_H
#include <stdbool.h>
#include <string.h>

#include "host_dsp/math/vector.h"

#define INLINED FOR_LANES ALWAYS_INLINE
#define UNROLLED _Pragma("GCC unroll 16")

typedef float lanes __attribute__((vector_size(LANES * sizeof(float))));
typedef int32_t lane_places __attribute__((vector_size(LANES * sizeof(int32_t))));
typedef lanes unaligned_lanes __attribute__((aligned(sizeof(float)), may_alias));

typedef struct __attribute__((may_alias)) {
    lanes real, imaginary;
} row;

#define AT(values) (*(unaligned_lanes *)(values))

/* Lane l of the result is lane place(l, n) of a and b, end to end. */
#define PICK(a, b, place, n) PICK_FROM(a, b, EACH_LANE(place, n))
#define PICK_FROM(...) SHUFFLE(lane_places, __VA_ARGS__)
#define FOUR(place, n, l) place(l, n), place((l) + 1, n), place((l) + 2, n), place((l) + 3, n)
#if LANES == 4
#define EACH_LANE(place, n) FOUR(place, n, 0)
#elif LANES == 8
#define EACH_LANE(place, n) FOUR(place, n, 0), FOUR(place, n, 4)
#else
#define EACH_LANE(place, n)                                                                        \
    FOUR(place, n, 0), FOUR(place, n, 4), FOUR(place, n, 8), FOUR(place, n, 12)
#endif

#define EVERY_OTHER(l, part) (2 * (l) + (part))
#define INTERLEAVE(l, half) ((l) / 2 + (l) % 2 * LANES + (half) * LANES / 2)
#define INTERLEAVE_BY_FOURS(l, half) ((l) / 4 * 4 + (l) % 4 / 2 + (l) % 2 * LANES + (half) * 2)
#define EVEN_BLOCKS(l, width) ((l) & (width) ? (l) - (width) + LANES : (l))
#define ODD_BLOCKS(l, width) ((l) & (width) ? (l) + LANES : ((l) + (width)) % LANES)

INLINED row row_read(const cf32 *values) {
    const lanes low = AT(values), high = AT(values + LANES / 2);
    return (row){PICK(low, high, EVERY_OTHER, 0), PICK(low, high, EVERY_OTHER, 1)};
}

INLINED void row_write(cf32 *values, row own) {
    AT(values) = PICK(own.real, own.imaginary, INTERLEAVE, 0);
    AT(values + LANES / 2) = PICK(own.real, own.imaginary, INTERLEAVE, 1);
}

INLINED lanes row_powers(row own) {
    return own.real * own.real + own.imaginary * own.imaginary;
}

INLINED row times(row a, row b) {
    return (row){a.real * b.real - a.imaginary * b.imaginary,
                 a.real * b.imaginary + a.imaginary * b.real};
}

#define SWAP_BLOCKS(v, width)                                                                      \
    UNROLLED for (int i = 0; i < LANES; i++) {                                                     \
        const lanes a = (v)[i], b = (v)[(i | (width)) % LANES];                                    \
        if ((width) < LANES && !(i & (width))) {                                                   \
            (v)[i] = PICK(a, b, EVEN_BLOCKS, (width) % LANES);                                     \
            (v)[(i | (width)) % LANES] = PICK(a, b, ODD_BLOCKS, (width) % LANES);                  \
        }                                                                                          \
    }

/* Transposes each 4 x 4 block by 128-bit shuffles, and then swaps the blocks. */
INLINED void transpose(lanes v[LANES]) {
    UNROLLED
    for (int round = 0; round < 2; round++) {
        UNROLLED
        for (int i = 0; i < LANES; i += 4) {
            const lanes a = v[i], b = v[i + 1], c = v[i + 2], d = v[i + 3];
            v[i] = PICK(a, c, INTERLEAVE_BY_FOURS, 0);
            v[i + 1] = PICK(a, c, INTERLEAVE_BY_FOURS, 1);
            v[i + 2] = PICK(b, d, INTERLEAVE_BY_FOURS, 0);
            v[i + 3] = PICK(b, d, INTERLEAVE_BY_FOURS, 1);
        }
    }
    SWAP_BLOCKS(v, 4)
    SWAP_BLOCKS(v, 8)
}

INLINED void transpose_rows(row x[LANES]) {
    lanes real[LANES], imaginary[LANES];
    UNROLLED
    for (size_t i = 0; i < LANES; i++) {
        real[i] = x[i].real;
        imaginary[i] = x[i].imaginary;
    }
    transpose(real);
    transpose(imaginary);
    UNROLLED
    for (size_t i = 0; i < LANES; i++)
        x[i] = (row){real[i], imaginary[i]};
}

#endif
