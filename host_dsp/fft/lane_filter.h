/* A filter of M taps, from real gains on M bins, over 4M samples.
 *
 * One pass cuts the samples into four *quarters* of M points, for the bins 4k, 4k + 2, 4k + 1 and
 * 4k + 3. Each is then transformed, weighted and transformed back while it is in the first-level
 * cache, and its bins are never put in order. The response is real, so one transform of the taps
 * gives two quarters of it, as its real and imaginary parts.
 *
 * The inverse transform is the forward one, between values whose two parts are exchanged. */
#ifndef HOST_DSP_FFT_LANE_FILTER_H
#define HOST_DSP_FFT_LANE_FILTER_H

#include "host_dsp/fft/lanes.h"

INLINED row exchanged(row own) {
    return (row){own.imaginary, own.real};
}

INLINED void untangle_columns(row *rows, size_t count, const int length) {
    for (row *column = rows; column < rows + count; column += length) {
        row x[8];
        UNROLLED
        for (int i = 0; i < length; i++)
            x[i] = column[i];
        untangle_few(x, length);
        UNROLLED
        for (int i = 0; i < length; i++)
            column[i] = x[i];
    }
}

/* The passes of transform_columns(), last first. */
// NOLINTNEXTLINE(misc-no-recursion): a few levels
FOR_LANES static void join_columns(row *rows, size_t count, size_t length, const cf32 *twiddles) {
    if (length <= 8) {
        if (length == 8)
            untangle_columns(rows, count, 8);
        else
            untangle_columns(rows, count, 4);
        return;
    }
    const size_t quarter = length / 4;
    join_columns(rows, count, quarter, twiddles + 3 * quarter);
    for (row *column = rows; column < rows + count; column += length) {
        for (size_t j = 0; j < quarter; j++) {
            row x[4] = {column[j], scaled(column[j + quarter], twiddles[3 * j + 1]),
                        scaled(column[j + 2 * quarter], twiddles[3 * j]),
                        scaled(column[j + 3 * quarter], twiddles[3 * j + 2])};
            untangle_few(x, 4);
            UNROLLED
            for (size_t i = 0; i < 4; i++)
                column[j + i * quarter] = x[i];
        }
    }
}

/* Turns the rows from place `first` on, as the step between the columns and the rows. */
INLINED void turn_rows(const lane_tables *tables, size_t first, const row *from, row *to) {
    const row *turns = (const row *)tables->turns + tables->places[first];
    UNROLLED
    for (size_t i = 0; i < LANES; i++)
        to[i] = times(from[i], turns[reversed(i) * (tables->rows / LANES)]);
}

/* With no response, it leaves the bins. With one, it weights them and transforms them back. That
 * is every other vector of `response`. */
INLINED void transform_in_place(const lane_tables *tables, row *rows, const float *response) {
    const size_t count = tables->rows;
    transform_columns(rows, count, count, tables->twiddles);
    for (size_t first = 0; first < count; first += LANES) {
        row x[LANES];
        turn_rows(tables, first, rows + first, x);
        transpose_rows(x);
        transform_few(x, LANES);
        if (!response) {
            UNROLLED
            for (size_t i = 0; i < LANES; i++)
                rows[first + i] = x[i];
            continue;
        }
        UNROLLED
        for (size_t i = 0; i < LANES; i++) {
            const lanes gains = AT(response + (first + i) * 2 * LANES);
            x[i] = exchanged((row){x[i].real * gains, x[i].imaginary * gains});
        }
        untangle_few(x, LANES);
        transpose_rows(x);
        turn_rows(tables, first, x, rows + first);
    }
    if (response)
        join_columns(rows, count, count, tables->twiddles);
}

/* Leaves 2M points of response, scaled for the transforms. The taps' later half are those before
 * tap 0, and the one in the middle belongs to neither side. */
INLINED void design(const lane_tables *tables, const filter_task *task, row *spare, row *response) {
    const size_t count = tables->rows, size = count * LANES;
    const parted taps = {(float *)(spare + count), (float *)(spare + count) + size};
    begin_with(tables, (input){WINDOW, .window = task->gains}, spare);
    end_parted(tables, (const cf32 *)spare, taps);
    taps.real[size / 2] = taps.imaginary[size / 2] = 0;
    const float scale = 0.25F / (float)size / (float)size;
    for (size_t j = 0; j < count; j++) {
        const row ahead = row_read(task->turns + j * LANES);
        const row turn = j < count / 2 ? ahead : (row){-ahead.imaginary, ahead.real};
        const row twice = times(turn, turn);
        response[j] =
            times((row){AT(taps.real + j * LANES) * scale, AT(taps.imaginary + j * LANES) * -scale},
                  (row){1 - twice.imaginary, twice.real});
        response[count + j] = times(response[j], turn);
    }
    for (size_t half = 0; half < 2; half++)
        transform_in_place(tables, response + half * count, NULL);
}

INLINED void turn_quarters(row x[4], const cf32 *turns) {
    const row once = row_read(turns), twice = times(once, once);
    x[1] = times(x[1], twice);
    x[2] = times(x[2], once);
    x[3] = times(x[3], times(once, twice));
}

FOR_LANES static void filter(const lane_tables *tables, const filter_task *task, cf32 *work) {
    const size_t count = tables->rows, size = count * LANES;
    const cf32 *samples = task->samples, *turns = task->turns;
    cf32 *out = task->out;
    row *quarters = (row *)work, *response = quarters + 4 * count;
    design(tables, task, quarters, response);
    for (size_t j = 0; j < count; j++) {
        row x[4];
        UNROLLED
        for (size_t i = 0; i < 4; i++)
            x[i] = row_read(samples + i * size + j * LANES);
        transform_few(x, 4);
        turn_quarters(x, turns + j * LANES);
        UNROLLED
        for (size_t i = 0; i < 4; i++)
            quarters[i * count + j] = x[i];
    }
    for (size_t i = 0; i < 4; i++)
        transform_in_place(tables, quarters + i * count,
                           (const float *)(response + i / 2 * count) + i % 2 * LANES);
    for (size_t j = 0; j < count; j++) {
        row x[4];
        UNROLLED
        for (size_t i = 0; i < 4; i++)
            x[i] = quarters[i * count + j];
        turn_quarters(x, turns + j * LANES);
        untangle_few(x, 4);
        UNROLLED
        for (size_t i = 0; i < 4; i++)
            if (i != (j < count / 2 ? 0 : 3))
                row_write(out + (i * size + j * LANES - size / 2), exchanged(x[i]));
    }
}

#endif
