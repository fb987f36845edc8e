/* The passes of lane_fft.h's transform, for one width of vector. */
#ifndef HOST_DSP_FFT_LANE_PASSES_H
#define HOST_DSP_FFT_LANE_PASSES_H
#include "host_dsp/math/vector.h"

/* Real and imaginary parts in separate arrays, so that a complex product needs no shuffle. */
typedef struct {
    float *real, *imaginary;
} split_complex;

static inline split_complex split_complex_from(split_complex values, size_t first) {
    return (split_complex){values.real + first, values.imaginary + first};
}

/* The radix of a column's first pass, such that radix-4 passes can finish it. */
static inline size_t first_radix(size_t length) {
    return __builtin_ctzll(length) % 2 ? 8 : 4;
}

/* lane_butterflies.h defines the twiddles. Those for lanes are [row][real, imaginary][lane]. */
typedef struct {
    uint32_t rows;
    const float *by_lane;   /* twiddles: LANES / 2 rows for each LANES of the columns' bins */
    const cf32 *twiddles;   /* [rows / 2] */
    const uint32_t *places; /* bit reversal: the row that holds each of a column's bins */
} lane_tables;

/* Of lane_pruned.h. Horner's rule runs in several chains, which shortens it and its error. */
enum { PRUNED_COLUMNS = 512, PRUNED_CHAINS = 4, MOST_LANES = 16 };

typedef struct {
    float real[MOST_LANES], imaginary[MOST_LANES]; /* of z^lane */
    cf32 over_row, over_chains;                    /* z^LANES, and that to the PRUNED_CHAINS */
    uint32_t bin, row;                             /* at which its column starts */
} pruned_bin;

/* For a filter of M taps. */
typedef struct {
    const lane_tables *taps; /* of M points */
    lane_tables whole;       /* of 4M, with lane twiddles in bit-reversed order */
    const float *joins;      /* lane twiddles: rows n / 2 ... n - 1 join columns of n rows */
} filter_tables;

/* One C-point FFT in each lane, of snapshots C / 2 samples apart. The tables have C rows. */
typedef struct {
    const cf32 *samples;
    const float *window; /* [C] */
    const float *shapes; /* [shape][C] */
    size_t shape_count;
    float *through; /* [shape][pitch]: output, each snapshot's power weighted by each shape */
    size_t pitch;
} snapshot_task;

/* An FFT is a `begin` and then an `end`. Between them its data is in `work`, which is 64-byte
 * aligned, and has room for its points. It may be the input's own array, but not the output's. */
typedef struct {
    uint32_t lanes;
    /* The window may be NULL. */
    void (*begin)(const lane_tables *tables, const cf32 *samples, const float *window, cf32 *work);
    /* Of a[k] * conj(b[k]). */
    void (*begin_product)(const lane_tables *tables, split_complex a, split_complex b, cf32 *work);
    void (*end)(const lane_tables *tables, const cf32 *work, cf32 *bins);
    void (*end_split_complex)(const lane_tables *tables, const cf32 *work, split_complex bins);
    void (*end_in_powers)(const lane_tables *tables, const cf32 *work, float *powers);
    /* A whole inverse FFT, with its factor of 1 / N. */
    void (*inverse)(const lane_tables *tables, const cf32 *bins, cf32 *work, cf32 *samples);
    /* A whole FFT that writes only the bins that are wanted, which are in order of their rows. */
    void (*pruned)(const lane_tables *tables, const pruned_bin *wanted, size_t count,
                   const cf32 *samples, cf32 *work, cf32 *bins);
    /* lane_fft.h and lane_snapshots.h describe these. */
    void (*filter)(const filter_tables *tables, const float *gains, const cf32 *samples, cf32 *work,
                   cf32 *out);
    void (*snapshots)(const lane_tables *tables, const snapshot_task *task, cf32 *work);
    /* energies[n] is the energy of samples 0 ... n. */
    void (*running_energy)(const cf32 *samples, size_t count, double *energies);
} lane_passes;

extern const lane_passes passes_of_4; /* NEON or SSE2 */
#ifdef __x86_64__
extern const lane_passes passes_of_8;  /* AVX2 */
extern const lane_passes passes_of_16; /* AVX-512 */
#endif

#endif
