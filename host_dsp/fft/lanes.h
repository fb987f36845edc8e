/* The transform's passes, written once in the compiler's vectors. A file that includes this says
 * how many LANES they have, what they are compiled FOR_LANES, and what to call their PASSES.
 *
 * Point LANES m + l lies in lane l of row m, with its real and imaginary parts apart. Each lane's
 * column is transformed with no shuffling at all. Then LANES rows at a time are turned and
 * transposed, and transforms of that many points give the bins in order. */
#ifndef HOST_DSP_FFT_LANES_H
#define HOST_DSP_FFT_LANES_H
#include <math.h>
#include <stdbool.h>
#include <string.h>

#include "host_dsp/fft/lane_passes.h"

#define INLINED FOR_LANES ALWAYS_INLINE
#define UNROLLED _Pragma("GCC unroll 16")

typedef float lanes __attribute__((vector_size(LANES * sizeof(float))));
typedef int32_t lane_places __attribute__((vector_size(LANES * sizeof(int32_t))));
typedef lanes unaligned_lanes __attribute__((aligned(sizeof(float)), may_alias));

typedef struct __attribute__((may_alias)) {
    lanes real, imaginary;
} row;

enum { CACHED_ROWS = 16384 / sizeof(row) }; /* which stay in the first-level cache */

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
#define IN_TURN(l, half) ((l) / 2 + (l) % 2 * LANES + (half) * LANES / 2)
#define IN_TURN_BY_FOURS(l, half) ((l) / 4 * 4 + (l) % 4 / 2 + (l) % 2 * LANES + (half) * 2)
#define EVEN_BLOCKS(l, width) ((l) & (width) ? (l) - (width) + LANES : (l))
#define ODD_BLOCKS(l, width) ((l) & (width) ? (l) + LANES : ((l) + (width)) % LANES)

INLINED row plus(row a, row b) {
    return (row){a.real + b.real, a.imaginary + b.imaginary};
}

INLINED row minus(row a, row b) {
    return (row){a.real - b.real, a.imaginary - b.imaginary};
}

INLINED row times(row a, row b) {
    return (row){a.real * b.real - a.imaginary * b.imaginary,
                 a.real * b.imaginary + a.imaginary * b.real};
}

INLINED row scaled(row a, cf32 b) {
    return (row){a.real * crealf(b) - a.imaginary * cimagf(b),
                 a.real * cimagf(b) + a.imaginary * crealf(b)};
}

/* Times exp(-j 2 pi sixteenths / 16), for less than half a turn. */
INLINED row turned_back(row a, int sixteenths) {
    if (sixteenths % 4 == 2)
        a = (row){(a.real + a.imaginary) * (float)M_SQRT1_2,
                  (a.imaginary - a.real) * (float)M_SQRT1_2};
    else if (sixteenths % 2)
        a = scaled(a, sixteenths % 4 == 1 ? 0.92387953F - 0.38268343F * I
                                          : 0.38268343F - 0.92387953F * I);
    return sixteenths < 4 ? a : (row){a.imaginary, -a.real};
}

/* Of up to 16 rows, in registers. It leaves the bins in the order of their bits reversed. */
INLINED void transform_few(row *x, const int count) {
    UNROLLED
    for (int stage = 3; stage >= 0; stage--) {
        const int apart = 1 << stage;
        UNROLLED
        for (int i = 0; i < count; i++) {
            if (apart >= count || i & apart)
                continue;
            const row rest = minus(x[i], x[i + apart]);
            x[i] = plus(x[i], x[i + apart]);
            x[i + apart] = turned_back(rest, i % apart * 8 / apart);
        }
    }
}

/* What a transform is of: samples, perhaps under a window, or else a product. */
typedef struct {
    enum { SAMPLES, WINDOWED, PRODUCT } kind;
    const cf32 *samples;
    const float *window;
    parted a, b;
} input;

INLINED row input_row(input from, size_t number) {
    const size_t k = number * LANES;
    if (from.kind == PRODUCT)
        return times((row){AT(from.a.real + k), AT(from.a.imaginary + k)},
                     (row){AT(from.b.real + k), -AT(from.b.imaginary + k)});
    const lanes low = AT(from.samples + k), high = AT(from.samples + k + LANES / 2);
    const row own = {PICK(low, high, EVERY_OTHER, 0), PICK(low, high, EVERY_OTHER, 1)};
    if (from.kind == SAMPLES)
        return own;
    return (row){own.real * AT(from.window + k), own.imaginary * AT(from.window + k)};
}

/* Cuts columns of `length` rows into four each. The first pass reads the input in place of them. */
INLINED void quarter_columns(row *rows, size_t length, const cf32 *twiddles, const input *first) {
    const size_t quarter = length / 4;
    for (size_t j = 0; j < quarter; j++, twiddles += 3) {
        row x[4];
        UNROLLED
        for (size_t i = 0; i < 4; i++)
            x[i] = first ? input_row(*first, j + i * quarter) : rows[j + i * quarter];
        transform_few(x, 4);
        rows[j] = x[0];
        rows[j + quarter] = scaled(x[1], twiddles[1]);
        rows[j + 2 * quarter] = scaled(x[2], twiddles[0]);
        rows[j + 3 * quarter] = scaled(x[3], twiddles[2]);
    }
}

INLINED void finish_columns(row *rows, size_t count, const int length) {
    for (row *column = rows; column < rows + count; column += length) {
        row x[8];
        UNROLLED
        for (int i = 0; i < length; i++)
            x[i] = column[i];
        transform_few(x, length);
        UNROLLED
        for (int i = 0; i < length; i++)
            column[i] = x[i];
    }
}

/* Transforms `count` rows, as columns of `length`. It goes depth first, to stay in the cache. */
// NOLINTNEXTLINE(misc-no-recursion): a few levels
FOR_LANES static void transform_columns(row *rows, size_t count, size_t length,
                                        const cf32 *twiddles) {
    for (; length > 8; twiddles += 3 * length / 4, length /= 4) {
        if (count > CACHED_ROWS && length < count) {
            for (size_t first = 0; first < count; first += length)
                transform_columns(rows + first, length, length, twiddles);
            return;
        }
        for (size_t first = 0; first < count; first += length)
            quarter_columns(rows + first, length, twiddles, NULL);
    }
    if (length == 8)
        finish_columns(rows, count, 8);
    else
        finish_columns(rows, count, 4);
}

INLINED void begin_with(const lane_tables *tables, input from, row *rows) {
    const size_t count = tables->rows;
    if (count > 8) {
        quarter_columns(rows, count, tables->twiddles, &from);
        transform_columns(rows, count, count / 4, tables->twiddles + 3 * count / 4);
        return;
    }
    for (size_t number = 0; number < count; number++)
        rows[number] = input_row(from, number);
    transform_columns(rows, count, count, NULL);
}

FOR_LANES static void begin(const lane_tables *tables, const cf32 *samples, const float *window,
                            cf32 *work) {
    if (window)
        begin_with(tables, (input){WINDOWED, samples, window}, (row *)work);
    else
        begin_with(tables, (input){SAMPLES, samples}, (row *)work);
}

FOR_LANES static void begin_product(const lane_tables *tables, parted a, parted b, cf32 *work) {
    begin_with(tables, (input){PRODUCT, .a = a, .b = b}, (row *)work);
}

#define SWAP_BLOCKS(v, width)                                                                      \
    UNROLLED for (int i = 0; i < LANES; i++) {                                                     \
        const lanes a = (v)[i], b = (v)[(i | (width)) % LANES];                                    \
        if ((width) < LANES && !(i & (width))) {                                                   \
            (v)[i] = PICK(a, b, EVEN_BLOCKS, (width) % LANES);                                     \
            (v)[(i | (width)) % LANES] = PICK(a, b, ODD_BLOCKS, (width) % LANES);                  \
        }                                                                                          \
    }

/* Squares of four by four first, in shuffles that stay within 128 bits, and then the squares. */
INLINED void transpose(lanes v[LANES]) {
    UNROLLED
    for (int round = 0; round < 2; round++) {
        UNROLLED
        for (int i = 0; i < LANES; i += 4) {
            const lanes a = v[i], b = v[i + 1], c = v[i + 2], d = v[i + 3];
            v[i] = PICK(a, c, IN_TURN_BY_FOURS, 0);
            v[i + 1] = PICK(a, c, IN_TURN_BY_FOURS, 1);
            v[i + 2] = PICK(b, d, IN_TURN_BY_FOURS, 0);
            v[i + 3] = PICK(b, d, IN_TURN_BY_FOURS, 1);
        }
    }
    SWAP_BLOCKS(v, 4)
    SWAP_BLOCKS(v, 8)
}

typedef struct {
    enum { BINS, PARTED, POWERS } kind;
    float *first, *second;
} output;

INLINED void output_row(output to, size_t k, row bins) {
    if (to.kind == POWERS) {
        AT(to.first + k) = bins.real * bins.real + bins.imaginary * bins.imaginary;
    } else if (to.kind == PARTED) {
        AT(to.first + k) = bins.real;
        AT(to.second + k) = bins.imaginary;
    } else {
        AT(to.first + 2 * k) = PICK(bins.real, bins.imaginary, IN_TURN, 0);
        AT(to.first + 2 * k + LANES) = PICK(bins.real, bins.imaginary, IN_TURN, 1);
    }
}

INLINED size_t reversed(size_t lane) {
    return ((lane & 1) * 8 + (lane & 2) * 2 + (lane & 4) / 2 + (lane & 8) / 8) * LANES / 16;
}

INLINED void end_with(const lane_tables *tables, const row *rows, output to) {
    const size_t count = tables->rows;
    const row *turns = (const row *)tables->turns;
    for (size_t k = 0; k < count; k += LANES) {
        lanes real[LANES], imaginary[LANES];
        row x[LANES];
        const row *first = rows + tables->places[k];
        UNROLLED
        for (size_t i = 0; i < LANES; i++) {
            const row turned = times(first[reversed(i) * (count / LANES)], turns[k + i]);
            real[i] = turned.real;
            imaginary[i] = turned.imaginary;
        }
        transpose(real);
        transpose(imaginary);
        UNROLLED
        for (size_t i = 0; i < LANES; i++)
            x[i] = (row){real[i], imaginary[i]};
        transform_few(x, LANES);
        UNROLLED
        for (size_t i = 0; i < LANES; i++)
            output_row(to, k + reversed(i) * count, x[i]);
    }
}

FOR_LANES static void end(const lane_tables *tables, const cf32 *work, cf32 *bins) {
    end_with(tables, (const row *)work, (output){BINS, (float *)bins});
}

FOR_LANES static void end_parted(const lane_tables *tables, const cf32 *work, parted bins) {
    end_with(tables, (const row *)work, (output){PARTED, bins.real, bins.imaginary});
}

FOR_LANES static void end_in_powers(const lane_tables *tables, const cf32 *work, float *powers) {
    end_with(tables, (const row *)work, (output){POWERS, powers});
}

const lane_passes PASSES = {LANES, begin, begin_product, end, end_parted, end_in_powers};

#endif
