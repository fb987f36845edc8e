/* The passes of lane_fft.h's filter.
 *
 * A radix-4 pass splits the 4M samples into quarters, for the bins 4k, 4k + 2, 4k + 1 and 4k + 3.
 * Their columns are split down to squares of LANES rows. Each square is transformed, multiplied by
 * the response and transformed back in registers, and the columns are joined again. The bins are
 * never put in natural order.
 *
 * The inverse FFT is the forward FFT with real and imaginary exchanged at its input and output. */
#ifndef HOST_DSP_FFT_LANE_FILTER_H
#define HOST_DSP_FFT_LANE_FILTER_H

#include "host_dsp/fft/lanes.h"

/* An FFT from bit-reversed order to natural order. */
INLINED void join_few(row *x, const size_t count, twiddling by) {
    reorder(x, count);
    transform_few(x, count, by);
    reorder(x, count);
}

/* The twiddles that join row j of `radix` short columns into one column of `length` rows. */
INLINED twiddling joining(const filter_tables *tables, size_t length, size_t radix, size_t j) {
    return (twiddling){BY_LANE, .by_lane = (const row *)tables->joins + (length + radix * j) / 2};
}

INLINED void join_column(const filter_tables *tables, row *rows, size_t length,
                         const size_t radix) {
    for (size_t j = 0; j < length / radix; j++) {
        row x[8];
        read_rows(rows + j, length / radix, radix, x);
        join_few(x, radix, joining(tables, length, radix, j));
        write_rows(x, radix, length / radix, rows + j);
    }
}

INLINED void transform_square(const lane_tables *tables, const row *rows, size_t block, row *x) {
    read_rows(rows, 1, LANES, x);
    transform_few(x, LANES, (twiddling){BY_BLOCK, tables->twiddles, block});
    transpose_rows(x);
    transform_few(
        x, LANES,
        (twiddling){BY_LANE, .by_lane = (const row *)tables->by_lane + block * LANES / 2});
}

/* `response` has a gain for each row, in every other vector. */
INLINED void filter_square(const filter_tables *tables, const lanes *response, row *rows,
                           size_t block) {
    row x[LANES];
    transform_square(&tables->whole, rows, block, x);
    UNROLLED
    for (size_t i = 0; i < LANES; i++)
        x[i] = (row){x[i].imaginary * response[2 * i], x[i].real * response[2 * i]};
    join_few(x, LANES, (twiddling){NO_TWIDDLE});
    transpose_rows(x);
    join_few(x, LANES, joining(tables, LANES, LANES, 0));
    write_rows(x, LANES, 1, rows);
}

/* Returns the radix: how many shorter columns it has made. */
INLINED size_t split_column(const lane_tables *tables, row *rows, size_t length, size_t block) {
    const size_t radix = first_radix(length / LANES);
    if (radix == 8)
        split_columns(tables->twiddles, rows, length, length, block, 8);
    else
        split_columns(tables->twiddles, rows, length, length, block, 4);
    return radix;
}

// NOLINTNEXTLINE(misc-no-recursion): a few levels
FOR_LANES static void filter_column(const filter_tables *tables, const lanes *response, row *rows,
                                    size_t length, size_t block) {
    if (length == LANES) {
        filter_square(tables, response, rows, block);
        return;
    }
    const size_t radix = split_column(&tables->whole, rows, length, block), each = length / radix;
    for (size_t i = 0; i < radix; i++)
        filter_column(tables, response + 2 * i * each, rows + i * each, each, block * radix + i);
    if (radix == 8)
        join_column(tables, rows, length, 8);
    else
        join_column(tables, rows, length, 4);
}

/* Leaves the bins in the order in which filter_column() weights them. */
// NOLINTNEXTLINE(misc-no-recursion): a few levels
FOR_LANES static void transform_column(const lane_tables *tables, row *rows, size_t length,
                                       size_t block) {
    if (length == LANES) {
        row x[LANES];
        transform_square(tables, rows, block, x);
        write_rows(x, LANES, 1, rows);
        return;
    }
    const size_t radix = split_column(tables, rows, length, block), each = length / radix;
    for (size_t i = 0; i < radix; i++)
        transform_column(tables, rows + i * each, each, block * radix + i);
}

/* Computes the response on 4M bins. It is real, so the FFT of taps[n] (1 + j exp(-j 2 pi n / 4M))
 * has an even bin's gain in its real part and the next bin's in its imaginary part: two quarters
 * give all four. The second half of `taps` is negative time, and the middle tap is dropped. */
FOR_LANES static void design(const filter_tables *tables, const float *gains, cf32 *work,
                             row *quarters) {
    const size_t count = tables->taps->rows, size = count * LANES;
    const split_complex taps = {(float *)(work + size), (float *)(work + size) + size};
    begin_with(tables->taps, (input){WINDOW, .window = gains}, (row *)work);
    end_split_complex(tables->taps, work, taps);
    taps.real[size / 2] = taps.imaginary[size / 2] = 0;
    const float scale = 0.25F / (float)size / (float)size;
    for (size_t j = 0; j < count; j++) {
        const bool is_early = j >= count / 2;
        const row twiddle = joining(tables, 4 * count, 4, j).by_lane[1];
        const row own =
            times((row){AT(taps.real + j * LANES) * scale, AT(taps.imaginary + j * LANES) * -scale},
                  is_early ? (row){1 - twiddle.real, -twiddle.imaginary}
                           : (row){1 - twiddle.imaginary, twiddle.real});
        quarters[j] = own;
        quarters[count + j] = is_early ? (row){-own.real, -own.imaginary} : own;
    }
    for (size_t i = 0; i < 2; i++)
        transform_column(&tables->whole, quarters + i * count, count, i);
}

FOR_LANES static void filter(const filter_tables *tables, const float *gains, const cf32 *samples,
                             cf32 *work, cf32 *out) {
    const size_t count = tables->taps->rows;
    row *rows = (row *)work, *response = rows + 4 * count;
    design(tables, gains, work, response);
    split_input((input){SAMPLES, samples}, 4 * count, 4, rows);
    for (size_t i = 0; i < 4; i++)
        filter_column(tables, (const lanes *)response + i % 2 * 2 * count + i / 2, rows + i * count,
                      count, i);
    for (size_t j = 0; j < count; j++) {
        row x[4];
        read_rows(rows + j, count, 4, x);
        join_few(x, 4, joining(tables, 4 * count, 4, j));
        UNROLLED
        for (size_t i = 0; i < 4; i++)
            if (i != (j < count / 2 ? 0 : 3))
                row_write(out + (i * count + j - count / 2) * LANES,
                          (row){x[i].imaginary, x[i].real});
    }
}

#endif
