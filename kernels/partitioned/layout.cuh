/* What the kernels of the screen for long references share.
 *
 * The reference is cut into *parts*, and the input into *blocks* of 4,096 samples that start a part
 * apart. A *piece* of a line is the lags that one block's transform gives. Its spectrum is a sum:
 *
 *     piece s  =  sum over p of  conj(block [advance * s + p]) * part [p]
 *
 * For each bin that is a product of matrices, which the tensor cores work out for an *octet* of
 * neighbouring frequencies at once. The input is mixed to the octet's first frequency, and the
 * references to each of the eight steps from there. A *strand* is one segment of one channel at one
 * octet, and they are numbered [run][segment][channel][octet].
 *
 * The sums pass through memory as each half's upper byte. A *chunk* is the bins 256 a + 16 b + c
 * for all a, and has the number 16 c + b. */
#ifndef KERNELS_PARTITIONED_LAYOUT_CUH
#define KERNELS_PARTITIONED_LAYOUT_CUH

#include "kernels/device/candidates.cuh"
#include "kernels/device/half_fft.cuh"
#include "kernels/runtime/gpu.cuh"

constexpr uint32_t OCTET = 8, CHUNK_BINS = 16, CHUNKS = WARP_POINTS / CHUNK_BINS;
/* A product on the tensor cores takes a *step* of parts for a *round* of pieces. */
constexpr uint32_t STEP_PARTITIONS = 8, MOST_STEPS = 5, ROUND_PIECES = 8;
constexpr uint32_t SET_REFERENCES = 4; /* whose parts a warp holds */

/* A *bundle* is one look of one piece, at half an octet. Its chunk has 128 bytes, as
 * [slot / 2][t][slot % 2][i][e][real, imaginary] for a = 8 i + 2 t + e. A frequency's slot differs
 * from chunk to chunk, which keeps their readers in different banks. */
constexpr uint32_t BUNDLE_ROW_FFTS = OCTET / 2, CHUNK_VECTORS = 8,
                   BUNDLE_VECTORS = CHUNKS * CHUNK_VECTORS;

constexpr uint32_t ROUND_BUNDLES = 2 * ROUND_PIECES;
constexpr uint32_t ROUND_FOURS = 16; /* the most blocks that a round reads, in fours */
constexpr uint32_t FOURS_AHEAD = 96; /* of those, that are on their way to the cache */

DEVICE uint32_t slot_of(uint32_t frequency, uint32_t chunk) {
    return frequency ^ chunk % BUNDLE_ROW_FFTS;
}

/* Noise as weak as a look's quietest window has bins of 1, and lags of this amplitude. */
constexpr float NOISE_AMPLITUDE = 2;

struct partitioned_arrays {
    uint32_t hop;
    uint32_t partition, advance; /* in samples, and in parts */
    uint32_t steps;              /* that the parts take */
    uint32_t code_doppler_bins, code_doppler_octets, octets;
    half2 *references; /* [reference][chunk][part / 4][a][frequency][part % 4] */

    /* For one job. */
    uint32_t pieces, fours; /* of each look of a strand; the second are of blocks */
    uint32_t strands;
    float *scales; /* [transform] */
    quad *input;   /* [chunk][strand of the batch][look][block / 4][a], of four blocks */
    uint4 *sums;   /* [reference and strand of the batch][look][piece, in whole rounds][half] */
    int *reaches;  /* [reference][strand][frequency]: the bits of an amplitude that no lag passes */

    __host__ DEVICE uint32_t partitions() const { return steps * STEP_PARTITIONS; }

    __host__ DEVICE uint32_t rounds() const { return (pieces + ROUND_PIECES - 1) / ROUND_PIECES; }

    __host__ DEVICE uint32_t round_fours() const {
        return ((ROUND_PIECES - 1) * advance + partitions() + 3) / 4;
    }

    DEVICE uint32_t first_bin(uint32_t strand) const {
        const uint32_t octet = strand % octets;
        return octet / code_doppler_octets * code_doppler_bins +
               octet % code_doppler_octets * OCTET;
    }

    /* Its first look's. */
    DEVICE uint32_t transform(const bank_plan &plan, uint32_t strand) const {
        return strand / octets * segment_transforms(&plan) +
               strand % octets / code_doppler_octets * plan.periods;
    }
};

/* Those whose sums are in memory together. */
struct partitioned_batch {
    uint32_t first_reference, references, first_strand, strands, periods;
};

/* Each step has a call that loads its kernels, and one that queues them. */
void load_spectra(const gpu &device);
void transform_partitions(const gpu &device, cudaStream_t stream, const partitioned_arrays &arrays,
                          const mixed_references &references, uint32_t count);
void transform_blocks(const gpu &device, cudaStream_t stream, const job_view &view,
                      const partitioned_arrays &arrays, partitioned_batch batch);

void load_sums(const gpu &device, const partitioned_arrays &arrays);
void sum_partitions(const gpu &device, cudaStream_t stream, const partitioned_arrays &arrays,
                    partitioned_batch batch);

void load_pieces(const gpu &device, const partitioned_arrays &arrays);
void search_pieces(const gpu &device, cudaStream_t stream, const partitioned_arrays &arrays,
                   partitioned_batch batch, const half_fft_tables *tables);

#endif
