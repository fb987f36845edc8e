/* The data layout of the screen for long references: a partitioned overlap-save correlation.
 *
 * The reference is cut into partitions, and the input into blocks of 4,096 samples that start one
 * partition apart. A subsegment is the lags that one inverse FFT gives. Its spectrum is
 *
 *     subsegment[s] = sum over p of conj(block[advance * s + p]) * partition[p]
 *
 * In each FFT bin that is a matrix product, which the tensor cores compute for a group of 8
 * adjacent frequencies at once. The references are mixed to each of the 8 offsets. A baseband is
 * one segment of one channel, mixed down by a group's first frequency:
 * [run][segment][channel][group].
 *
 * The sums are stored as the upper byte of each half-precision value. Chunk 16 c + b holds the FFT
 * bins 256 a + 16 b + c, for a = 0 ... 15. */
#ifndef KERNELS_PARTITIONED_LAYOUT_CUH
#define KERNELS_PARTITIONED_LAYOUT_CUH

#include "kernels/device/candidates.cuh"
#include "kernels/device/half_fft.cuh"
#include "kernels/runtime/gpu.cuh"

constexpr uint32_t GROUP_SIZE = 8, CHUNK_BINS = 16, CHUNKS = WARP_POINTS / CHUNK_BINS;
/* One matrix product covers 8 partitions (a step) for 8 subsegments (a round). */
constexpr uint32_t STEP_PARTITIONS = 8, MOST_STEPS = 5, ROUND_SUBSEGMENTS = 8;
constexpr uint32_t SET_REFERENCES = 4; /* whose partitions a warp holds */

/* A packet holds the sums of one period of one subsegment, at 4 frequencies. Each of its chunks has
 * 128 bytes, as [slot / 2][t][slot % 2][i][e][real, imaginary] for a = 8 i + 2 t + e. A frequency's
 * slot differs from chunk to chunk, to avoid bank conflicts. */
constexpr uint32_t PACKET_ROW_FFTS = GROUP_SIZE / 2, CHUNK_VECTORS = 8,
                   PACKET_VECTORS = CHUNKS * CHUNK_VECTORS;

constexpr uint32_t ROUND_PACKETS = 2 * ROUND_SUBSEGMENTS;
constexpr uint32_t ROUND_FOURS = 16; /* the most blocks that a round reads, divided by 4 */
constexpr uint32_t FOURS_AHEAD = 96; /* blocks being prefetched, divided by 4 */

DEVICE uint32_t slot_of(uint32_t frequency, uint32_t chunk) {
    return frequency ^ chunk % PACKET_ROW_FFTS;
}

/* Noise at the level of a period's quietest window has bins of 1, and lags of this amplitude. */
constexpr float NOISE_AMPLITUDE = 2;

struct partitioned_arrays {
    uint32_t hop;
    uint32_t partition, advance; /* in samples, and in partitions */
    uint32_t steps;              /* partitions / 8, rounded up */
    uint32_t code_doppler_bins, code_doppler_groups, groups;
    half2 *references; /* [reference][chunk][p / 4][a][frequency][p % 4] */

    /* For one job. */
    uint32_t subsegments, fours; /* in one period of a baseband; fours = blocks / 4 */
    uint32_t basebands;
    float *scales; /* [transform] */
    quad *input;   /* [chunk][baseband of the batch][period][block / 4][a], 4 blocks each */
    uint4 *sums;   /* [reference][baseband of the batch][period][subsegment, padded][packet] */
    int *bounds;   /* [reference][baseband][frequency]: float bits of a bound on amplitude */

    __host__ DEVICE uint32_t partitions() const { return steps * STEP_PARTITIONS; }

    __host__ DEVICE uint32_t rounds() const {
        return (subsegments + ROUND_SUBSEGMENTS - 1) / ROUND_SUBSEGMENTS;
    }

    __host__ DEVICE uint32_t round_fours() const {
        return ((ROUND_SUBSEGMENTS - 1) * advance + partitions() + 3) / 4;
    }

    DEVICE uint32_t first_bin(uint32_t baseband) const {
        const uint32_t group = baseband % groups;
        return group / code_doppler_groups * code_doppler_bins +
               group % code_doppler_groups * GROUP_SIZE;
    }

    /* The forward transform of a baseband's first period. */
    DEVICE uint32_t transform(const bank_plan &plan, uint32_t baseband) const {
        return baseband / groups * segment_transforms(&plan) +
               baseband % groups / code_doppler_groups * plan.periods;
    }
};

/* The references and basebands whose sums are in memory together. */
struct partitioned_batch {
    uint32_t first_reference, references, first_baseband, basebands, periods;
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

void load_bounds(const gpu &device, const partitioned_arrays &arrays);
void find_bounds(const gpu &device, cudaStream_t stream, const partitioned_arrays &arrays,
                 partitioned_batch batch, const half_fft_tables *tables);

#endif
