/* Row FFTs in 16-bit fixed point, for the screen: 16 frequencies at once, one in each lane.
 *
 * Lane l transforms r[k] x[k + l shift], for k under N = A B. With k = a + B b and n = j + A m:
 *
 *     first half     for each a, an FFT of A points over b gives j; times W^(a j) / sqrt(B)
 *     second half    for each j, an FFT of B points over a gives m
 *
 * Nothing else is scaled, so noise has one level at the end of both halves. Only the highest power
 * in each run of A lags is kept. */
#ifndef HOST_DSP_FFT_FIXED_FFT_H
#define HOST_DSP_FFT_FIXED_FFT_H

#include <stdbool.h>

#include "host_dsp/fft/lane_passes.h"

enum {
    FIXED_LANES = 16,
    FIXED_SMALLEST = 256,
    FIXED_LARGEST = 16384,
    FIXED_MOST_RUNS = 128,
    /* A lane in which any sum has saturated shows at least this power in some run. */
    FIXED_SATURATED = 30000,
};

/* Each part is in both halves of its word, so that one load puts it in every lane. */
typedef struct {
    int32_t real, imaginary;
} fixed_value;

typedef struct {
    uint32_t points, run, runs; /* N, A and B */
    uint32_t shift, pitch;      /* bins from each lane to the next; values in a row of the input */
    fixed_value *between;       /* [a][j] */
    uint32_t *places;           /* [a][b]: where bin k lies in the input */
    fixed_value turns[2][FIXED_MOST_RUNS]; /* of each half */
    uint8_t orders[2][FIXED_MOST_RUNS / 4];
} fixed_fft;

/* The first pass's, so that radix-4 passes can finish. */
ALWAYS_INLINE size_t fixed_radix_for(size_t length) {
    return __builtin_ctzll(length) % 2 ? 2 : 4;
}

/* The input will have room for `lanes` frequencies, which is a multiple of FIXED_LANES. Returns
 * false if memory runs out. fixed_fft_destroy() follows either way. */
bool fixed_fft_create(fixed_fft *self, uint32_t points, uint32_t shift, uint32_t lanes);
void fixed_fft_destroy(fixed_fft *self);

/* Spectra of `size` bins, from bin `first` on and round the end. */
typedef struct {
    split_complex bins;
    size_t first, size;
} spectrum_part;

/* Makes r, with `points` values. No part of a bin times the gain may be over 32,767. */
void fixed_fft_pack_reference(const fixed_fft *self, spectrum_part from, float gain,
                              fixed_value *out);

/* Makes x from the conjugate. Bin k is in row k % shift, so that the lanes' bins lie side by side:
 * [real, imaginary][shift][pitch]. It reads that many bins, as each part has that many values. */
static inline size_t fixed_fft_input_bins(const fixed_fft *self) {
    return (size_t)self->shift * self->pitch;
}
void fixed_fft_pack_input(const fixed_fft *self, spectrum_part from, float gain, int16_t *out);

/* An output is the exact transform of the unrounded products, times this and both gains. */
float fixed_fft_gain(const fixed_fft *self);

/* The most that rounding can move an output that is not saturated. The energies are those of the
 * reference's and the input's bins, after their gains. */
float fixed_fft_error(const fixed_fft *self, float reference_energy, float input_energy);

static inline size_t fixed_fft_work_bytes(const fixed_fft *self) {
    return (size_t)self->run * (self->runs + 1) * 2 * FIXED_LANES * sizeof(int16_t);
}

/* powers[m][l] is the highest |output|^2 / 2^15 in run m of lane l, to within 1. `input` is offset
 * by the first lane's number, and `work` is 64-byte aligned. */
typedef void fixed_kernel(const fixed_fft *self, const fixed_value *reference, const int16_t *input,
                          void *work, uint16_t (*powers)[FIXED_LANES]);

/* For AVX2 or NEON, and for AVX-512. They give the same bits. */
fixed_kernel fixed_fft_run_split_rows, fixed_fft_run_whole_rows;

/* The one for this CPU's widest vectors of at most so many bits; or NULL, if none can run. */
fixed_kernel *fixed_fft_kernel(uint32_t most_bits);

#endif
