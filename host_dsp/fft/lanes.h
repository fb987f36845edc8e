/* The FFT's passes.
 *
 * Point LANES m + l is in lane l of row m, in split-complex form. Each lane's column is transformed
 * with no shuffles. Then LANES rows at a time are transposed, and FFTs of LANES points give the
 * bins in natural order. */
#ifndef HOST_DSP_FFT_LANES_H
#define HOST_DSP_FFT_LANES_H
#include "host_dsp/fft/lane_butterflies.h"
#include "host_dsp/fft/lane_passes.h"

enum {
    CACHED_ROWS = 16384 / sizeof(row), /* which stay in the first-level cache */
    LAST_RADIX = LANES == 16 ? 16 : 4, /* rows that about fill the registers */
};

/* An FFT's input: samples, with or without a window; their conjugates; the window alone;
 * a * conj(b); or rows. */
typedef struct {
    enum { SAMPLES, WINDOWED, CONJUGATES, WINDOW, PRODUCT, ROWS } kind;
    const cf32 *samples;
    const float *window;
    split_complex a, b;
} input;

INLINED row input_row(input from, size_t number) {
    const size_t k = number * LANES;
    if (from.kind == PRODUCT)
        return times((row){AT(from.a.real + k), AT(from.a.imaginary + k)},
                     (row){AT(from.b.real + k), -AT(from.b.imaginary + k)});
    if (from.kind == ROWS)
        return ((const row *)from.samples)[number];
    if (from.kind == WINDOW)
        return (row){AT(from.window + k)};
    const row own = row_read(from.samples + k);
    if (from.kind == SAMPLES)
        return own;
    if (from.kind == CONJUGATES)
        return (row){own.real, -own.imaginary};
    return (row){own.real * AT(from.window + k), own.imaginary * AT(from.window + k)};
}

/* One pass over `count` rows, which splits each column of `length` rows into `radix` shorter ones.
 * `block` is the first column's number among all those of its length. */
INLINED void split_columns(const cf32 *twiddles, row *rows, size_t count, size_t length,
                           size_t block, const size_t radix) {
    for (row *column = rows; column < rows + count; column += length, block++) {
        for (size_t j = 0; j < length / radix; j++) {
            row x[16];
            read_rows(column + j, length / radix, radix, x);
            transform_few(x, radix, (twiddling){BY_BLOCK, twiddles, block});
            write_rows(x, radix, length / radix, column + j);
        }
    }
}

/* The remaining passes for columns whose length is a power of four; depth first, for the cache. */
// NOLINTNEXTLINE(misc-no-recursion): a few levels
FOR_LANES static void finish_columns(const cf32 *twiddles, row *rows, size_t count, size_t length,
                                     size_t block) {
    for (; length > LAST_RADIX; length /= 4, block *= 4) {
        if (count > CACHED_ROWS && length < count) {
            for (size_t first = 0; first < count; first += length)
                finish_columns(twiddles, rows + first, length, length, block++);
            return;
        }
        split_columns(twiddles, rows, count, length, block, 4);
    }
    if (length == LAST_RADIX)
        split_columns(twiddles, rows, count, LAST_RADIX, block, LAST_RADIX);
    else if (length == 4)
        split_columns(twiddles, rows, count, 4, block, 4);
}

INLINED void split_input(input from, size_t count, const size_t radix, row *rows) {
    for (size_t j = 0; j < count / radix; j++) {
        row x[16];
        UNROLLED
        for (size_t i = 0; i < radix; i++)
            x[i] = input_row(from, j + i * (count / radix));
        transform_few(x, radix, (twiddling){NO_TWIDDLE});
        write_rows(x, radix, count / radix, rows + j);
    }
}

INLINED void begin_with(const lane_tables *tables, input from, row *rows) {
    const size_t count = tables->rows, radix = first_radix(count);
    if (radix == 8)
        split_input(from, count, 8, rows);
    else
        split_input(from, count, 4, rows);
    finish_columns(tables->twiddles, rows, count, count / radix, 0);
}

FOR_LANES static void begin(const lane_tables *tables, const cf32 *samples, const float *window,
                            cf32 *work) {
    if (window)
        begin_with(tables, (input){WINDOWED, samples, window}, (row *)work);
    else
        begin_with(tables, (input){SAMPLES, samples}, (row *)work);
}

FOR_LANES static void begin_product(const lane_tables *tables, split_complex a, split_complex b,
                                    cf32 *work) {
    begin_with(tables, (input){PRODUCT, .a = a, .b = b}, (row *)work);
}

typedef struct {
    enum { BINS, SPLIT_COMPLEX, POWERS, SCALED_CONJUGATES } kind;
    float *first, *second;
    float scale;
} output;

INLINED void output_row(output to, size_t k, row bins) {
    if (to.kind == POWERS) {
        AT(to.first + k) = row_powers(bins);
    } else if (to.kind == SPLIT_COMPLEX) {
        AT(to.first + k) = bins.real;
        AT(to.second + k) = bins.imaginary;
    } else if (to.kind == SCALED_CONJUGATES) {
        row_write((cf32 *)to.first + k, (row){bins.real * to.scale, bins.imaginary * -to.scale});
    } else {
        row_write((cf32 *)to.first + k, bins);
    }
}

INLINED void end_with(const lane_tables *tables, const row *rows, output to) {
    const size_t count = tables->rows;
    for (size_t k = 0; k < count; k += LANES) {
        row x[LANES];
        read_rows(rows + tables->places[k], count / LANES, LANES, x);
        reorder(x, LANES);
        transpose_rows(x);
        transform_few(x, LANES,
                      (twiddling){BY_LANE, .by_lane = (const row *)tables->by_lane + k / 2});
        UNROLLED
        for (size_t i = 0; i < LANES; i++)
            output_row(to, k + reversed(i, LANES) * count, x[i]);
    }
}

FOR_LANES static void end(const lane_tables *tables, const cf32 *work, cf32 *bins) {
    end_with(tables, (const row *)work, (output){BINS, (float *)bins});
}

FOR_LANES static void end_split_complex(const lane_tables *tables, const cf32 *work,
                                        split_complex bins) {
    end_with(tables, (const row *)work, (output){SPLIT_COMPLEX, bins.real, bins.imaginary});
}

FOR_LANES static void end_in_powers(const lane_tables *tables, const cf32 *work, float *powers) {
    end_with(tables, (const row *)work, (output){POWERS, powers});
}

/* The inverse transform is the forward one between conjugates. */
FOR_LANES static void inverse(const lane_tables *tables, const cf32 *bins, cf32 *work,
                              cf32 *samples) {
    begin_with(tables, (input){CONJUGATES, bins}, (row *)work);
    end_with(tables, (const row *)work,
             (output){SCALED_CONJUGATES, (float *)samples,
                      .scale = 1.0F / (float)(tables->rows * LANES)});
}

#endif
