/* FFTs of up to 16 rows, in registers.
 *
 * They transform x[n] z^n, which folds the twiddles between two passes of a larger FFT into the
 * butterflies. A butterfly is six fused multiply-adds. Stage s has 2^s blocks of butterflies that
 * pair rows `apart` apart, and block b multiplies by z^apart * twiddle(b), where
 *
 *     twiddle(b) = exp(-j pi * 0.b0 b1 b2 ...), with b's lowest bit first.
 *
 * So an odd block's twiddle is -j times that of the block before it. */
#ifndef HOST_DSP_FFT_LANE_BUTTERFLIES_H
#define HOST_DSP_FFT_LANE_BUTTERFLIES_H
#include "host_dsp/fft/lane_rows.h"

typedef struct {
    enum {
        NO_TWIDDLE, /* z is 1 */
        BY_BLOCK,   /* z is that of `block` in a larger FFT, whose twiddles these are */
        BY_LANE,    /* each lane has its own z, and each stage's even blocks a row of twiddles */
    } kind;
    const cf32 *twiddles;
    size_t block;
    const row *by_lane;
} twiddling;

INLINED size_t reversed(size_t number, size_t count) {
    return ((number & 1) * 8 + (number & 2) * 2 + (number & 4) / 2 + (number & 8) / 8) * count / 16;
}

INLINED row in_each_lane(cf32 value) {
    return (row){crealf(value) - (lanes){0}, cimagf(value) - (lanes){0}};
}

INLINED row twiddle_of(twiddling by, int stage, size_t even_block) {
    static const cf32 first_twiddles[] = {1, 0.70710678F - 0.70710678F * I,
                                          0.92387953F - 0.38268343F * I,
                                          0.38268343F - 0.92387953F * I};
    if (by.kind == BY_LANE)
        return by.by_lane[((1U << stage) + even_block) / 2];
    return in_each_lane(by.kind == BY_BLOCK ? by.twiddles[(by.block << stage) + even_block]
                                            : first_twiddles[even_block / 2]);
}

INLINED void butterfly(row *a, row *b, twiddling by, int stage, size_t block) {
    const row kept = *a, other = block % 2 ? (row){b->imaginary, -b->real} : *b;
    if (by.kind == NO_TWIDDLE && block < 2) {
        *a = (row){kept.real + other.real, kept.imaginary + other.imaginary};
        *b = (row){kept.real - other.real, kept.imaginary - other.imaginary};
        return;
    }
    const row twiddle = twiddle_of(by, stage, block / 2 * 2);
    *a = (row){kept.real + other.real * twiddle.real - other.imaginary * twiddle.imaginary,
               kept.imaginary + other.real * twiddle.imaginary + other.imaginary * twiddle.real};
    *b = (row){2 * kept.real - a->real, 2 * kept.imaginary - a->imaginary};
}

/* The output is in bit-reversed order. */
INLINED void transform_few(row *x, const size_t count, twiddling by) {
    UNROLLED
    for (int stage = 0; stage < 4; stage++) {
        const size_t apart = count / 2 >> stage;
        UNROLLED
        for (size_t i = 0; i < count; i++)
            if (apart > 0 && !(i & apart))
                butterfly(x + i, x + i + apart, by, stage, i / apart / 2);
    }
}

INLINED void read_rows(const row *from, size_t apart, const size_t count, row *x) {
    UNROLLED
    for (size_t i = 0; i < count; i++)
        x[i] = from[i * apart];
}

INLINED void write_rows(const row *x, const size_t count, size_t apart, row *to) {
    UNROLLED
    for (size_t i = 0; i < count; i++)
        to[i * apart] = x[i];
}

/* Bit reversal, which costs nothing in registers. */
INLINED void reorder(row *x, const size_t count) {
    row before[16];
    read_rows(x, 1, count, before);
    UNROLLED
    for (size_t i = 0; i < count; i++)
        x[i] = before[reversed(i, count)];
}

#endif
