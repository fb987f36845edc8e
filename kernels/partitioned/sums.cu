/* The sums over the partitions. A block has one chunk of a set of references, and a warp one bin,
 * whose partitions stay in registers while the input streams by. Each matrix product has
 *
 *     rows     8 frequencies' real parts, and then their imaginary parts
 *     terms    8 partitions, each real and imaginary
 *     columns  8 subsegments
 *
 * The warps' results are transposed through shared memory, so that each chunk leaves whole. */
#include <cuda_pipeline.h>

#include "kernels/partitioned/layout.cuh"

namespace {

constexpr uint32_t THREADS = CHUNK_BINS * WARP;
constexpr uint32_t PASS_ROUNDS = 4;             /* between two barriers */
constexpr uint32_t FOUR_PITCH = CHUNK_BINS + 1; /* padded against bank conflicts */

/* Double-buffered: one is computed on while the other's results leave and its next blocks arrive.
 * The two just fit the shared memory of any card that has the instructions. */
struct pass_memory {
    uint4 blocks[PASS_ROUNDS][ROUND_FOURS * FOUR_PITCH];
    uint4 results[PASS_ROUNDS][THREADS];
};

#if __CUDA_ARCH__ >= 800 || !defined(__CUDA_ARCH__)

template <int STEPS>
struct held_partitions {
    unsigned of[SET_REFERENCES][STEPS][4];

    /* A set's missing references repeat its last. */
    DEVICE held_partitions(const partitioned_arrays &arrays, partitioned_batch batch) {
#pragma unroll
        for (uint32_t i = 0; i < SET_REFERENCES; i++) {
            const size_t reference =
                batch.first_reference + min(blockIdx.x * SET_REFERENCES + i, batch.references - 1);
            const half2 *partitions = arrays.references +
                                      (reference * CHUNKS + blockIdx.y) * 2 * STEPS * THREADS +
                                      threadIdx.x;
#pragma unroll
            for (size_t four = 0; four < size_t{2} * STEPS; four++) {
                const unsigned partition =
                    __ldcs(reinterpret_cast<const unsigned *>(partitions + four * THREADS));
                of[i][four / 2][four % 2 * 2] = partition ^ 0x80000000;
                of[i][four / 2][four % 2 * 2 + 1] = __byte_perm(partition, 0, 0x1032);
            }
        }
    }

    /* For each reference, the upper bytes of two subsegments at one frequency. */
    DEVICE uint4 sum(const unsigned *blocks) const {
        unsigned sums[SET_REFERENCES][2] = {};
#pragma unroll
        for (int step = 0; step < STEPS; step++, blocks += size_t{STEP_PARTITIONS} * FOUR_PITCH) {
            const unsigned upper = blocks[0], lower = blocks[size_t{4} * FOUR_PITCH];
#pragma unroll
            for (uint32_t i = 0; i < SET_REFERENCES; i++)
                add_matrix_product(of[i][step], upper, lower, sums[i]);
        }
        const auto bytes = [&](int i) { return __byte_perm(sums[i][0], sums[i][1], 0x7351); };
        return {bytes(0), bytes(1), bytes(2), bytes(3)};
    }
};

DEVICE uint32_t result_place(uint32_t bin, uint32_t lane) {
    return bin * WARP + (lane ^ bin % 8);
}

/* Prefetches, because reads queue behind the writes that saturate the memory bus. */
DEVICE void prefetch(const quad *place) {
    asm volatile("prefetch.global.L2 [%0];" : : "l"(place));
}

/* Copies the rounds' blocks into shared memory; each half of the threads takes alternate rounds.
 * Blocks read past a period's end feed only the padding subsegments. */
class block_feed {
  public:
    DEVICE block_feed(const partitioned_arrays &arrays, uint32_t periods)
        : to(half() * ROUND_FOURS * FOUR_PITCH + own() / CHUNK_BINS * FOUR_PITCH +
             own() % CHUNK_BINS),
          from(blockIdx.y * periods * arrays.fours * CHUNK_BINS + own()),
          end(own() / CHUNK_BINS < arrays.round_fours() ? periods * arrays.rounds() : 0),
          inverse(UINT32_MAX / 2 / arrays.rounds() + 1) {
        for (uint32_t i = threadIdx.x * 2; i < FOURS_AHEAD * CHUNK_BINS; i += THREADS * 2)
            prefetch(arrays.input + (from - own() + i));
    }

    DEVICE void fetch(const partitioned_arrays &arrays, uint32_t first, pass_memory &into) const {
#pragma unroll
        for (uint32_t i = 0; i < PASS_ROUNDS; i += 2) {
            const uint32_t round = first + i + half(), period = __umulhi(2 * round, inverse);
            const uint32_t four =
                period * arrays.fours +
                (round - period * arrays.rounds()) * (ROUND_SUBSEGMENTS / 4 * arrays.advance);
            if (round >= end)
                continue;
            const quad *first_quad = arrays.input + (from + four * CHUNK_BINS);
            __pipeline_memcpy_async(into.blocks[i] + to, first_quad, sizeof(quad));
            prefetch(first_quad + size_t{FOURS_AHEAD} * CHUNK_BINS);
        }
        __pipeline_commit();
    }

  private:
    static DEVICE uint32_t half() { return threadIdx.x / (THREADS / 2); }
    static DEVICE uint32_t own() { return threadIdx.x % (THREADS / 2); }

    uint32_t to, from, end;
    uint32_t inverse; /* 2^31 / the rounds in a period */
};

/* Four matrices of 8 x 8 pairs of bytes, transposed. Each lane gives the place of one row. */
DEVICE uint4 load_transposed(const uint4 *row) {
    uint4 made;
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(made.x), "=r"(made.y), "=r"(made.z), "=r"(made.w)
                 : "r"(static_cast<unsigned>(__cvta_generic_to_shared(row)))
                 : "memory");
    return made;
}

/* Sends each round to its packets. A thread has one reference and subsegment, and two slots. */
class packet_writer {
  public:
    DEVICE packet_writer(const partitioned_arrays &arrays, partitioned_batch batch,
                         uint32_t rounds) {
        const uint32_t lane = threadIdx.x % WARP, warp = threadIdx.x / WARP, pair = warp / 4;
        const uint32_t reference = blockIdx.x * SET_REFERENCES + lane / 8;
        row = result_place(lane % CHUNK_BINS,
                           slot_of(2 * pair + lane / CHUNK_BINS, blockIdx.y) * 4 + warp % 4);
        subsegment = warp % 4 * 2 + lane / 4 % 2;
        subsegments = reference < batch.references ? arrays.subsegments : 0;
        const size_t packet = reference * rounds * ROUND_PACKETS + 2 * subsegment + pair / 2;
        to = arrays.sums +
             (packet * PACKET_VECTORS + blockIdx.y * CHUNK_VECTORS + pair % 2 * 4 + lane % 4);
    }

    DEVICE void send(const partitioned_arrays &arrays, const uint4 *results) {
        const uint4 vector = load_transposed(results + row);
        if (subsegment < subsegments)
            __stcs(to, vector);
        to += size_t{ROUND_PACKETS} * PACKET_VECTORS;
        subsegment = min(subsegment + ROUND_SUBSEGMENTS,
                         subsegment - (arrays.rounds() - 1) * ROUND_SUBSEGMENTS);
    }

  private:
    uint4 *to;
    uint32_t row, subsegment, subsegments;
};

#endif

/* Blocks are (set of references, chunk). */
template <int STEPS>
__global__ void __launch_bounds__(THREADS, 1)
    sum(partitioned_arrays arrays, partitioned_batch batch) {
#if __CUDA_ARCH__ >= 800 || !defined(__CUDA_ARCH__)
    pass_memory *now = block_memory<pass_memory>(), *other = now + 1;
    const uint32_t lane = threadIdx.x % WARP, bin = threadIdx.x / WARP;
    const uint32_t periods = batch.basebands * batch.periods, rounds = periods * arrays.rounds();
    const block_feed feed(arrays, periods);
    feed.fetch(arrays, 0, *now);
    const held_partitions<STEPS> partitions(arrays, batch);
    packet_writer out(arrays, batch, rounds);
    const uint32_t block = lane / 4 * arrays.advance + lane % 4,
                   first = (block / 4 * FOUR_PITCH + bin) * 4 + block % 4;
    const auto run_pass = [&](uint32_t round, bool sends) {
        __pipeline_wait_prior(0);
        __syncthreads();
#pragma unroll
        for (uint32_t i = 0; i < PASS_ROUNDS; i++) {
            now->results[i][result_place(bin, lane)] = partitions.sum(&now->blocks[i]->x + first);
            if (i == 0)
                feed.fetch(arrays, round + PASS_ROUNDS, *other);
            if (sends)
                out.send(arrays, other->results[i]);
        }
        pass_memory *const done = now;
        now = other;
        other = done;
    };
    run_pass(0, false);
    for (uint32_t round = PASS_ROUNDS; round < rounds; round += PASS_ROUNDS)
        run_pass(round, true);
    __syncthreads();
    for (uint32_t i = 0; i <= (rounds - 1) % PASS_ROUNDS; i++)
        out.send(arrays, other->results[i]);
#endif
}

auto kernel_for(const partitioned_arrays &arrays) {
    void (*const kernels[MOST_STEPS])(partitioned_arrays,
                                      partitioned_batch) = {sum<1>, sum<2>, sum<3>, sum<4>, sum<5>};
    return kernels[arrays.steps - 1];
}

} // namespace

void load_sums(const gpu &device, const partitioned_arrays &arrays) {
    device.load(kernel_for(arrays), 2 * sizeof(pass_memory));
}

void sum_partitions(const gpu &device, cudaStream_t stream, const partitioned_arrays &arrays,
                    partitioned_batch batch) {
    device.launch(
        "sum partitions", kernel_for(arrays),
        {{blocks_for(batch.references, SET_REFERENCES), CHUNKS}, THREADS, 2 * sizeof(pass_memory)},
        stream, arrays, batch);
}
