/* The passes of filter.h's filter.
 *
 * One pass cuts the 4M samples into *quarters*, for the bins 4k, 4k + 2, 4k + 1 and 4k + 3. Their
 * columns are cut down to *squares* of LANES rows. A square is transformed, weighted and
 * transformed back in registers, and the columns are joined again. The bins are never put in order.
 *
 * The inverse transform is the forward one, between values whose two parts are exchanged. */
#ifndef HOST_DSP_FFT_LANE_FILTER_H
#define HOST_DSP_FFT_LANE_FILTER_H

#include "host_dsp/fft/lanes.h"

/* From the order of the bits reversed into their own. */
INLINED void join_few(row *x, const size_t count, turning by) {
    reorder(x, count);
    transform_few(x, count, by);
    reorder(x, count);
}

/* The turns that make row j of each part of a column of that length. */
INLINED turning joining(const filter_tables *tables, size_t length, size_t parts, size_t j) {
    return (turning){BY_LANE, .turns = (const row *)tables->joins + (length + parts * j) / 2};
}

INLINED void join_column(const filter_tables *tables, row *rows, size_t length,
                         const size_t parts) {
    for (size_t j = 0; j < length / parts; j++) {
        row x[8];
        read_rows(rows + j, length / parts, parts, x);
        join_few(x, parts, joining(tables, length, parts, j));
        write_rows(x, parts, length / parts, rows + j);
    }
}

INLINED void transform_square(const lane_tables *tables, const row *rows, size_t block, row *x) {
    read_rows(rows, 1, LANES, x);
    transform_few(x, LANES, (turning){BY_BLOCK, tables->twiddles, block});
    transpose_rows(x);
    transform_few(x, LANES,
                  (turning){BY_LANE, .turns = (const row *)tables->turns + block * LANES / 2});
}

/* `response` has a gain for each row, in every other vector. */
INLINED void filter_square(const filter_tables *tables, const lanes *response, row *rows,
                           size_t block) {
    row x[LANES];
    transform_square(&tables->whole, rows, block, x);
    UNROLLED
    for (size_t i = 0; i < LANES; i++)
        x[i] = (row){x[i].imaginary * response[2 * i], x[i].real * response[2 * i]};
    join_few(x, LANES, (turning){UNTURNED});
    transpose_rows(x);
    join_few(x, LANES, joining(tables, LANES, LANES, 0));
    write_rows(x, LANES, 1, rows);
}

/* Returns how many parts it has made. */
INLINED size_t cut_column(const lane_tables *tables, row *rows, size_t length, size_t block) {
    const size_t parts = first_parts(length / LANES);
    if (parts == 8)
        cut_columns(tables->twiddles, rows, length, length, block, 8);
    else
        cut_columns(tables->twiddles, rows, length, length, block, 4);
    return parts;
}

// NOLINTNEXTLINE(misc-no-recursion): a few levels
FOR_LANES static void filter_column(const filter_tables *tables, const lanes *response, row *rows,
                                    size_t length, size_t block) {
    if (length == LANES) {
        filter_square(tables, response, rows, block);
        return;
    }
    const size_t parts = cut_column(&tables->whole, rows, length, block), each = length / parts;
    for (size_t i = 0; i < parts; i++)
        filter_column(tables, response + 2 * i * each, rows + i * each, each, block * parts + i);
    if (parts == 8)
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
    const size_t parts = cut_column(tables, rows, length, block), each = length / parts;
    for (size_t i = 0; i < parts; i++)
        transform_column(tables, rows + i * each, each, block * parts + i);
}

/* The response is real, so the taps times 1 + j exp(-j 2 pi n / 4M) have it at an even bin in their
 * transform's real part, and at the next in its imaginary part: two quarters give all four.
 * The taps' later half are those before tap 0, and the one in the middle belongs to neither side.
 */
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
        const row turn = joining(tables, 4 * count, 4, j).turns[1];
        const row own =
            times((row){AT(taps.real + j * LANES) * scale, AT(taps.imaginary + j * LANES) * -scale},
                  is_early ? (row){1 - turn.real, -turn.imaginary}
                           : (row){1 - turn.imaginary, turn.real});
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
    cut_input((input){SAMPLES, samples}, 4 * count, 4, rows);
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
