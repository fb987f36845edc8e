/* Transforms the sums into lags, and keeps how high each line may reach. A block takes one bundle
 * at a time, with a warp for each of its lines. */
#include <cuda_pipeline.h>

#include "kernels/partitioned/layout.cuh"

namespace {

constexpr uint32_t THREADS = BUNDLE_ROW_FFTS * WARP, RESIDENT_BLOCKS = 2;
/* Two that share a multiprocessor run at different speeds, so a block must not have many. */
constexpr uint32_t BLOCK_BUNDLES = 8;

#if __CUDA_ARCH__ >= 800 || !defined(__CUDA_ARCH__)

/* A byte errs by 0.05 of its value, and the margin is four deviations of what those errors add to a
 * lag. The rounding of the two spectra, and of the smallest sums, adds an amount of its own. */
constexpr float BYTE_DOUBT = 4 * 0.05F, LEAST_MARGIN = 0x1p-4F;

DEVICE void fetch(uint4 *bundle, const uint4 *from) {
#pragma unroll
    for (uint32_t first = 0; first < BUNDLE_VECTORS; first += THREADS)
        __pipeline_memcpy_async(bundle + first + threadIdx.x, from + first + threadIdx.x,
                                sizeof *from);
    __pipeline_commit();
}

/* Each is put in the middle of the values that share its upper byte. */
DEVICE half_pair from_bytes(unsigned bytes) {
    return {same_bits<half2>(__byte_perm(bytes, 0x80, 0x2404)),
            same_bits<half2>(__byte_perm(bytes, 0x80, 0x3414))};
}

DEVICE half2 add_power(const half2 &sum, const half_pair &values) {
    return __hfma2(values.real, values.real, __hfma2(values.imaginary, values.imaginary, sum));
}

/* Returns the mean power of all the piece's 4,096 outputs. */
DEVICE float take_fragments(const half_fft &fft, const uint4 *bundle,
                            half_pair (&sets)[SETS][POINTS]) {
    const uint32_t lane = threadIdx.x % WARP, slot = slot_of(threadIdx.x / WARP, lane / 4);
    const uint2 *own = reinterpret_cast<const uint2 *>(
                           bundle + (lane / 4 * CHUNK_VECTORS + slot / 2 * 4 + lane % 4)) +
                       slot % 2;
    half2 energies[2] = {};
#pragma unroll
    for (int c = 0; c < POINTS; c++) {
        half_pair fragment[2][2];
#pragma unroll
        for (int j = 0; j < 2; j++, own += size_t{8} * CHUNK_VECTORS * 2) {
            const uint2 bytes = *own;
            fragment[j][0] = from_bytes(bytes.x);
            fragment[j][1] = from_bytes(bytes.y);
            energies[j] = add_power(add_power(energies[j], fragment[j][0]), fragment[j][1]);
        }
        fft.take_fragment(fragment, c, sets);
    }
    const float2 first = __half22float2(energies[0]), second = __half22float2(energies[1]);
    return warp_sum(first.x + first.y + second.x + second.y) / WARP_POINTS;
}

/* Amplitudes and powers rank as their bits do, with what is not a number above them all. */
DEVICE int highest_bits(const half2 &values) {
    const unsigned bits = bits_of(values) & 0x7FFF7FFF;
    return static_cast<int>(max(bits >> 16, bits & 0xFFFF));
}

#endif

/* A task is all the looks of one bundle. It works out only the first KEPT sixteenths of the lags.
 */
template <int KEPT>
__global__ void __launch_bounds__(THREADS, RESIDENT_BLOCKS)
    search(partitioned_arrays arrays, partitioned_batch batch, const half_fft_tables *tables,
           uint32_t tasks) {
#if __CUDA_ARCH__ >= 800 || !defined(__CUDA_ARCH__)
    __shared__ uint4 bundle[BUNDLE_VECTORS];
    const size_t period_pitch = size_t{arrays.rounds()} * ROUND_BUNDLES * BUNDLE_VECTORS;
    const auto first_of = [&](uint32_t task) {
        const uint32_t each = 2 * arrays.pieces;
        return arrays.sums +
               (task / each * batch.periods * period_pitch + task % each * BUNDLE_VECTORS);
    };
    const uint4 *coming = first_of(blockIdx.x);
    fetch(bundle, coming);
    const half_fft fft(tables);
    for (uint32_t task = blockIdx.x; task < tasks; task += gridDim.x) {
        half2 sums[SETS][KEPT] = {};
        int loudest = 0;
        for (uint32_t period = 1; period <= batch.periods; period++) {
            half_pair sets[SETS][POINTS];
            __pipeline_wait_prior(0);
            __syncthreads();
            loudest = max(loudest, __float_as_int(take_fragments(fft, bundle, sets)));
            __syncthreads();
            coming = period < batch.periods ? coming + period_pitch : first_of(task + gridDim.x);
            if (period < batch.periods || task + gridDim.x < tasks)
                fetch(bundle, coming);
#pragma unroll
            for (int set = 0; set < SETS; set++) {
                fft.finish_set(set, sets[set]);
#pragma unroll
                for (int h = 0; h < KEPT; h++)
                    sums[set][h] = add_power(sums[set][h], sets[set][h]);
            }
        }
        half2 highest = sums[0][0];
#pragma unroll
        for (int i = 1; i < SETS * KEPT; i++)
            highest = __hmax2_nan(highest, sums[i / KEPT][i % KEPT]);
        const float power = __half2float(__ushort_as_half(warp_max(highest_bits(highest))));
        const float reach =
            sqrtf(power) + BYTE_DOUBT * sqrtf(__int_as_float(loudest)) + LEAST_MARGIN;
        const uint32_t number = task / 2 / arrays.pieces;
        const size_t strand =
            size_t{batch.first_reference + number / batch.strands} * arrays.strands +
            batch.first_strand + number % batch.strands;
        if (threadIdx.x % WARP == 0)
            atomicMax(arrays.reaches + strand * OCTET +
                          (task % 2 * BUNDLE_ROW_FFTS + threadIdx.x / WARP),
                      __float_as_int(reach));
    }
#endif
}

auto kernel_for(const partitioned_arrays &arrays) {
    return arrays.advance == 4 ? search<13> : arrays.advance == 3 ? search<12> : search<8>;
}

} // namespace

void load_pieces(const gpu &device, const partitioned_arrays &arrays) {
    device.load(kernel_for(arrays));
}

void search_pieces(const gpu &device, cudaStream_t stream, const partitioned_arrays &arrays,
                   partitioned_batch batch, const half_fft_tables *tables) {
    const uint32_t tasks = batch.references * batch.strands * arrays.pieces * 2;
    device.launch("search pieces", kernel_for(arrays),
                  {blocks_for(tasks, blocks_for(BLOCK_BUNDLES, batch.periods)), THREADS}, stream,
                  arrays, batch, tables, tasks);
}
