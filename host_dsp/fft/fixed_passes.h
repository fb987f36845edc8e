/* The passes of fixed_fft.h's transform. The including file defines its rows of FIXED_LANES complex
 * values, their saturating arithmetic, and INLINED. */
#ifndef HOST_DSP_FFT_FIXED_PASSES_H
#define HOST_DSP_FFT_FIXED_PASSES_H

#include <string.h>

#include "host_dsp/fft/fixed_fft.h"

#define UNROLLED _Pragma("GCC unroll 4")

/* Any value in an FFT is a mean of some outputs, each turned in phase. So after the last sum that
 * saturates, some output has a magnitude of 32,767 less the rounding, and a part over this. */
enum { SURE_PART = 22000 };

INLINED void butterfly(fixed_row *x, const size_t radix) {
    const fixed_row even = row_sum(x[0], x[radix / 2]), rest = row_difference(x[0], x[radix / 2]);
    if (radix == 2) {
        x[0] = even;
        x[1] = rest;
        return;
    }
    const fixed_row odd = row_sum(x[1], x[3]), turned = row_difference(x[1], x[3]);
    x[0] = row_sum(even, odd);
    x[2] = row_difference(even, odd);
    row_butterfly_turned(rest, turned, &x[1], &x[3]);
}

/* One of the short FFTs. The first half reads products, and writes a column of `work`. The second
 * reads a row of it, and raises `powers`. */
typedef struct {
    bool is_second;
    const fixed_value *reference, *between;
    const uint32_t *places;
    const int16_t *real, *imaginary;
    fixed_row *work;
    size_t pitch;
    part_range *parts; /* of the first half's outputs */
    uint16_t (*powers)[FIXED_LANES];
} short_fft;

INLINED fixed_row input_of(const short_fft *self, size_t i) {
    if (self->is_second)
        return self->work[i];
    const size_t place = self->places[i];
    return row_times(row_read(self->real + place, self->imaginary + place), self->reference[i]);
}

INLINED void output_to(const short_fft *self, size_t i, fixed_row values) {
    if (self->is_second) {
        row_raise_powers(values, self->powers[i]);
        return;
    }
    range_widen(self->parts, values);
    self->work[i * self->pitch] = row_times(values, self->between[i]);
}

INLINED void transform_short(const short_fft *self, const size_t length, const fixed_value *turns,
                             const uint8_t *order) {
    const size_t radix = fixed_radix_for(length);
    fixed_row rows[FIXED_MOST_RUNS], x[4];
    for (size_t j = 0; j < length / radix; j++) {
        UNROLLED
        for (size_t q = 0; q < radix; q++)
            x[q] = input_of(self, j + q * length / radix);
        butterfly(x, radix);
        UNROLLED
        for (size_t q = 0; q < radix; q++)
            rows[j + q * length / radix] = q > 0 ? row_times(x[q], turns[j * q]) : x[q];
    }
    UNROLLED
    for (size_t span = length / radix; span > 4; span /= 4) {
        for (fixed_row *own = rows; own < rows + length; own += span) {
            UNROLLED
            for (size_t j = 0; j < span / 4; j++) {
                UNROLLED
                for (size_t q = 0; q < 4; q++)
                    x[q] = own[j + q * span / 4];
                butterfly(x, 4);
                UNROLLED
                for (size_t q = 0; q < 4; q++)
                    own[j + q * span / 4] =
                        j * q > 0 ? row_times(x[q], turns[j * q * (length / span)]) : x[q];
            }
        }
    }
    for (size_t group = 0; group < length / 4; group++) {
        const size_t first = order[group];
        UNROLLED
        for (size_t q = 0; q < 4; q++)
            x[q] = rows[4 * group + q];
        butterfly(x, 4);
        UNROLLED
        for (size_t q = 0; q < 4; q++)
            output_to(self, first + q * length / 4, x[q]);
    }
}

/* Saturation in the first half need not show at the end, as its outputs are scaled down. */
INLINED void first_half(const fixed_fft *self, const size_t run, const fixed_value *reference,
                        const int16_t *input, fixed_row *work, uint16_t *powers) {
    part_range range = {0};
    const int16_t *imaginary = input + fixed_fft_input_bins(self);
    for (size_t a = 0; a < self->runs; a++)
        transform_short(&(short_fft){false, reference + a * run, self->between + a * run,
                                     self->places + a * run, input, imaginary, work + a,
                                     self->runs + 1, &range},
                        run, self->turns[0], self->orders[0]);
    int16_t parts[FIXED_LANES];
    range_write_magnitudes(range, parts);
    for (size_t lane = 0; lane < FIXED_LANES; lane++)
        powers[lane] = parts[lane] > SURE_PART ? UINT16_MAX : 0;
}

INLINED void second_half(const fixed_fft *self, const size_t runs, fixed_row *work,
                         uint16_t (*powers)[FIXED_LANES]) {
    for (size_t j = 0; j < self->run; j++)
        transform_short(&(short_fft){true, .work = work + j * (runs + 1), .powers = powers}, runs,
                        self->turns[1], self->orders[1]);
}

INLINED void run_passes(const fixed_fft *self, const fixed_value *reference, const int16_t *input,
                        void *work, uint16_t (*powers)[FIXED_LANES]) {
    memset(powers, 0, self->runs * sizeof *powers);
    switch (self->run) {
    case 16: first_half(self, 16, reference, input, work, *powers); break;
    case 32: first_half(self, 32, reference, input, work, *powers); break;
    case 64: first_half(self, 64, reference, input, work, *powers); break;
    default: first_half(self, 128, reference, input, work, *powers);
    }
    switch (self->runs) {
    case 16: second_half(self, 16, work, powers); break;
    case 32: second_half(self, 32, work, powers); break;
    case 64: second_half(self, 64, work, powers); break;
    default: second_half(self, 128, work, powers);
    }
}

#endif
