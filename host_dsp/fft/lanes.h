/* The transform's passes.
 *
 * Point LANES m + l lies in lane l of row m, with its real and imaginary parts apart. Each lane's
 * column is transformed with no shuffling at all. Then LANES rows at a time are turned and
 * transposed, and transforms of that many points give the bins in order. */
#ifndef HOST_DSP_FFT_LANES_H
#define HOST_DSP_FFT_LANES_H
#include "host_dsp/fft/lane_passes.h"
#include "host_dsp/fft/lane_rows.h"

enum { CACHED_ROWS = 16384 / sizeof(row) }; /* which stay in the first-level cache */

/* What a transform is of: samples, perhaps under a window; that window alone; or a product. */
typedef struct {
    enum { SAMPLES, WINDOWED, WINDOW, PRODUCT } kind;
    const cf32 *samples;
    const float *window;
    parted a, b;
} input;

INLINED row input_row(input from, size_t number) {
    const size_t k = number * LANES;
    if (from.kind == PRODUCT)
        return times((row){AT(from.a.real + k), AT(from.a.imaginary + k)},
                     (row){AT(from.b.real + k), -AT(from.b.imaginary + k)});
    if (from.kind == WINDOW)
        return (row){AT(from.window + k)};
    const row own = row_read(from.samples + k);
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

typedef struct {
    enum { BINS, PARTED, POWERS } kind;
    float *first, *second;
} output;

INLINED void output_row(output to, size_t k, row bins) {
    if (to.kind == POWERS) {
        AT(to.first + k) = row_powers(bins);
    } else if (to.kind == PARTED) {
        AT(to.first + k) = bins.real;
        AT(to.second + k) = bins.imaginary;
    } else {
        row_write((cf32 *)to.first + k, bins);
    }
}

INLINED size_t reversed(size_t lane) {
    return ((lane & 1) * 8 + (lane & 2) * 2 + (lane & 4) / 2 + (lane & 8) / 8) * LANES / 16;
}

INLINED void end_with(const lane_tables *tables, const row *rows, output to) {
    const size_t count = tables->rows;
    const row *turns = (const row *)tables->turns;
    for (size_t k = 0; k < count; k += LANES) {
        row x[LANES];
        const row *first = rows + tables->places[k];
        UNROLLED
        for (size_t i = 0; i < LANES; i++)
            x[i] = times(first[reversed(i) * (count / LANES)], turns[k + i]);
        transpose_rows(x);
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

#endif
