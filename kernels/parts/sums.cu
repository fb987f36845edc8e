/* The sums over the parts. A block has one chunk of a set of references, and a warp one bin of it,
 * whose parts stay in its registers while the input goes by, a *round* of eight pieces at a time:
 *
 *     rows     8 frequencies' real parts, and then their imaginary parts
 *     terms    8 parts, each real and imaginary
 *     columns  8 pieces
 *
 * The warps' results meet in shared memory, from where they are read transposed, by bins. */
#include <cuda_pipeline.h>

#include "kernels/parts/layout.cuh"

namespace {

constexpr uint32_t THREADS = CHUNK_BINS * WARP;

#if __CUDA_ARCH__ >= 800 || !defined(__CUDA_ARCH__)

constexpr uint32_t ROUND_PIECES = 8, ROUND_BLOCKS = 64; /* the most that they take */
constexpr uint32_t STAGES = 4; /* rounds of input in shared memory, all but one on their way */
constexpr uint32_t BLOCK_PITCH = CHUNK_BINS + 1, BIN_PITCH = WARP + 1; /* for the banks' sake */

template <int STEPS>
struct held_parts {
    unsigned of[SET_REFERENCES][STEPS][4];

    /* A set's missing references repeat its last. */
    DEVICE held_parts(const parts_arrays &arrays, parts_batch batch) {
#pragma unroll
        for (uint32_t i = 0; i < SET_REFERENCES; i++) {
            const size_t reference =
                batch.first_reference + min(blockIdx.x * SET_REFERENCES + i, batch.references - 1);
            const half2 *parts = arrays.references +
                                 (reference * CHUNKS + blockIdx.y) * 2 * STEPS * THREADS +
                                 threadIdx.x;
#pragma unroll
            for (size_t four = 0; four < size_t{2} * STEPS; four++) {
                const unsigned part =
                    __ldcs(reinterpret_cast<const unsigned *>(parts + four * THREADS));
                of[i][four / 2][four % 2 * 2] = part ^ 0x80000000;
                of[i][four / 2][four % 2 * 2 + 1] = __byte_perm(part, 0, 0x1032);
            }
        }
    }

    /* For each reference, the upper bytes of two pieces at one frequency. */
    DEVICE uint4 sum(const unsigned *blocks) const {
        unsigned sums[SET_REFERENCES][2] = {};
#pragma unroll
        for (int step = 0; step < STEPS; step++, blocks += size_t{STEP_PARTS} * BLOCK_PITCH) {
            const unsigned upper = blocks[0], lower = blocks[size_t{4} * BLOCK_PITCH];
#pragma unroll
            for (uint32_t i = 0; i < SET_REFERENCES; i++)
                add_matrix_product(of[i][step], upper, lower, sums[i]);
        }
        const auto bytes = [&](int i) { return __byte_perm(sums[i][0], sums[i][1], 0x7351); };
        return {bytes(0), bytes(1), bytes(2), bytes(3)};
    }
};

/* Brings the rounds' blocks into shared memory, ahead of their use. */
class block_feed {
  public:
    DEVICE block_feed(const parts_arrays &arrays, uint32_t looks)
        : from(arrays.input + size_t{blockIdx.y} * looks * arrays.blocks * CHUNK_BINS +
               threadIdx.x),
          looks_left(looks) {}

    DEVICE void fetch(const parts_arrays &arrays, unsigned *stage) {
        const uint32_t row = threadIdx.x / CHUNK_BINS, first = piece * arrays.advance;
#pragma unroll
        for (uint32_t more = 0; more < ROUND_BLOCKS; more += THREADS / CHUNK_BINS)
            if (looks_left > 0 && first + row + more < arrays.blocks)
                __pipeline_memcpy_async(stage +
                                            ((row + more) * BLOCK_PITCH + threadIdx.x % CHUNK_BINS),
                                        from + size_t{first + more} * CHUNK_BINS, sizeof *stage);
        __pipeline_commit();
        piece += ROUND_PIECES;
        if (piece >= arrays.pieces) {
            piece = 0;
            from += size_t{arrays.blocks} * CHUNK_BINS;
            looks_left--;
        }
    }

  private:
    const half2 *from;
    int64_t looks_left;
    uint32_t piece = 0;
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

/* Sends each round to its bundles. A thread has one reference and piece, and two slots. */
class bundle_writer {
  public:
    DEVICE bundle_writer(const parts_arrays &arrays, parts_batch batch) {
        const uint32_t lane = threadIdx.x % WARP, warp = threadIdx.x / WARP, pair = warp / 4;
        const uint32_t reference = blockIdx.x * SET_REFERENCES + lane / 8;
        row = lane % CHUNK_BINS * BIN_PITCH +
              slot_of(2 * pair + lane / CHUNK_BINS, blockIdx.y) * 4 + warp % 4;
        own_piece = reference < batch.references ? warp % 4 * 2 + lane / 4 % 2 : arrays.pieces;
        place = ((reference * batch.strands * arrays.pieces + own_piece) * 2 + pair / 2) *
                    batch.looks * BUNDLE_VECTORS +
                blockIdx.y * CHUNK_VECTORS + pair % 2 * 4 + lane % 4;
    }

    DEVICE void send(const parts_arrays &arrays, uint32_t looks, const uint4 *results) {
        const uint4 vector = load_transposed(results + row);
        if (piece + own_piece < arrays.pieces)
            __stcs(arrays.sums + (place + (2 * piece * looks + look) * BUNDLE_VECTORS), vector);
        piece += ROUND_PIECES;
        if (piece < arrays.pieces)
            return;
        piece = 0;
        if (++look < looks)
            return;
        look = 0;
        place += 2 * arrays.pieces * looks * BUNDLE_VECTORS;
    }

  private:
    uint32_t row, own_piece, place, piece = 0, look = 0;
};

#endif

/* Blocks are (set of references, chunk). */
template <int STEPS>
__global__ void __launch_bounds__(THREADS, 1) sum(parts_arrays arrays, parts_batch batch) {
#if __CUDA_ARCH__ >= 800 || !defined(__CUDA_ARCH__)
    __shared__ unsigned stages[STAGES][ROUND_BLOCKS * BLOCK_PITCH];
    __shared__ uint4 results[2][CHUNK_BINS * BIN_PITCH];
    const uint32_t lane = threadIdx.x % WARP, bin = threadIdx.x / WARP;
    const uint32_t looks = batch.strands * batch.looks,
                   rounds = looks * static_cast<uint32_t>(divide_up(arrays.pieces, ROUND_PIECES));
    block_feed feed(arrays, looks);
    for (uint32_t round = 0; round < STAGES - 1; round++)
        feed.fetch(arrays, stages[round]);
    const held_parts<STEPS> parts(arrays, batch);
    bundle_writer out(arrays, batch);
    const uint32_t first = (lane / 4 * arrays.advance + lane % 4) * BLOCK_PITCH + bin;
    for (uint32_t round = 0; round < rounds; round++) {
        __pipeline_wait_prior(STAGES - 2);
        __syncthreads();
        if (round > 0)
            out.send(arrays, batch.looks, results[(round - 1) % 2]);
        feed.fetch(arrays, stages[(round - 1) % STAGES]);
        results[round % 2][bin * BIN_PITCH + lane] = parts.sum(stages[round % STAGES] + first);
    }
    __syncthreads();
    out.send(arrays, batch.looks, results[(rounds - 1) % 2]);
#endif
}

auto kernel_for(const parts_arrays &arrays) {
    void (*const kernels[MOST_STEPS])(parts_arrays, parts_batch) = {sum<1>, sum<2>, sum<3>, sum<4>,
                                                                    sum<5>};
    return kernels[arrays.steps - 1];
}

} // namespace

void load_sums(const gpu &device, const parts_arrays &arrays) {
    device.load(kernel_for(arrays));
}

void sum_parts(const gpu &device, cudaStream_t stream, const parts_arrays &arrays,
               parts_batch batch) {
    device.launch("sum parts", kernel_for(arrays),
                  {{blocks_for(batch.references, SET_REFERENCES), CHUNKS}, THREADS}, stream, arrays,
                  batch);
}
