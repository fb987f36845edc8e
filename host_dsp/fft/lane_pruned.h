/* A pruned FFT, for a few bins of a long one.
 *
 * Bin k is the polynomial of the samples at z = exp(-j 2 pi k / N). The FFT's first passes reduce
 * it to PRUNED_COLUMNS shorter polynomials, and each has the same value at a share of the bins.
 * Horner's rule then evaluates them at the bins that are wanted, in place of the other passes. */
#ifndef HOST_DSP_FFT_LANE_PRUNED_H
#define HOST_DSP_FFT_LANE_PRUNED_H
#include "host_dsp/fft/lanes.h"

INLINED row times_plus(row a, row factor, row b) {
    return (row){b.real + a.real * factor.real - a.imaginary * factor.imaginary,
                 b.imaginary + a.real * factor.imaginary + a.imaginary * factor.real};
}

INLINED cf32 evaluate(const row *column, size_t length, const pruned_bin *at) {
    const row step = in_each_lane(at->over_chains), next = in_each_lane(at->over_row);
    row sums[PRUNED_CHAINS];
    read_rows(column + length - PRUNED_CHAINS, 1, PRUNED_CHAINS, sums);
    for (const row *each = column + length - PRUNED_CHAINS; each > column;) {
        each -= PRUNED_CHAINS;
        UNROLLED
        for (size_t i = 0; i < PRUNED_CHAINS; i++)
            sums[i] = times_plus(sums[i], step, each[i]);
    }
    UNROLLED
    for (size_t i = PRUNED_CHAINS - 1; i > 0; i--)
        sums[i - 1] = times_plus(sums[i], next, sums[i - 1]);
    const row turned = times(sums[0], (row){AT(at->real), AT(at->imaginary)});
    cf32 sum = 0;
    UNROLLED
    for (size_t l = 0; l < LANES; l++)
        sum += CMPLXF(turned.real[l], turned.imaginary[l]);
    return sum;
}

/* Depth first, so that a column is in the cache when it is evaluated. */
FOR_LANES static void pruned(const lane_tables *tables, const pruned_bin *wanted, size_t count,
                             const cf32 *samples, cf32 *work, cf32 *bins) {
    const size_t length = tables->rows / PRUNED_COLUMNS;
    const pruned_bin *end = wanted + count;
    row *rows = (row *)work;
    split_input((input){SAMPLES, samples}, tables->rows, 8, rows);
    for (size_t column = 0; column < PRUNED_COLUMNS; column += 4) {
        for (size_t joined = PRUNED_COLUMNS / 8; joined >= 4; joined /= 4)
            if (column % joined == 0)
                split_columns(tables->twiddles, rows + column * length, joined * length,
                              joined * length, column / joined, 4);
        for (; wanted < end && wanted->row < (column + 4) * length; wanted++)
            bins[wanted->bin] = evaluate(rows + wanted->row, length, wanted);
    }
}

#endif
