/* Transforms the sums to lags, and bounds each row FFT's amplitude. A block takes one packet at a
 * time, with a warp for each of its 4 frequencies. */
#include <cuda_pipeline.h>

#include "kernels/partitioned/layout.cuh"

namespace {

constexpr uint32_t THREADS = PACKET_ROW_FFTS * WARP, RESIDENT_BLOCKS = 2;
/* Blocks on one multiprocessor run at different speeds, so short blocks balance the load. */
constexpr uint32_t BLOCK_PACKETS = 8;

#if __CUDA_ARCH__ >= 800 || !defined(__CUDA_ARCH__)

/* Rounding to a byte has a relative error of 0.05, and the margin is 4 standard deviations of its
 * effect on a lag. LEAST_MARGIN covers the rounding of the spectra and of the smallest sums. */
constexpr float BYTE_MARGIN = 4 * 0.05F, LEAST_MARGIN = 0x1p-4F;

DEVICE void fetch(uint4 *packet, const uint4 *from) {
#pragma unroll
    for (uint32_t first = 0; first < PACKET_VECTORS; first += THREADS)
        __pipeline_memcpy_async(packet + first + threadIdx.x, from + first + threadIdx.x,
                                sizeof *from);
    __pipeline_commit();
}

/* Restores each value to the middle of the range that shares its upper byte. */
DEVICE half_pair from_bytes(unsigned bytes) {
    return {same_bits<half2>(__byte_perm(bytes, 0x80, 0x2404)),
            same_bits<half2>(__byte_perm(bytes, 0x80, 0x3414))};
}

/* Returns the mean power of all the subsegment's 4,096 outputs. */
DEVICE float take_fragments(const half_fft &fft, const uint4 *packet,
                            half_pair (&sets)[SETS][POINTS]) {
    const uint32_t lane = threadIdx.x % WARP, slot = slot_of(threadIdx.x / WARP, lane / 4);
    const uint2 *own = reinterpret_cast<const uint2 *>(
                           packet + (lane / 4 * CHUNK_VECTORS + slot / 2 * 4 + lane % 4)) +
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

/* Non-negative values sort as their bits do, with NaN above them all. */
DEVICE int highest_bits(const half2 &values) {
    const unsigned bits = bits_of(values) & 0x7FFF7FFF;
    return static_cast<int>(max(bits >> 16, bits & 0xFFFF));
}

#endif

/* A task is all the periods of one packet. Only the first KEPT / 16 of the lags are computed. */
template <int KEPT>
__global__ void __launch_bounds__(THREADS, RESIDENT_BLOCKS)
    search(partitioned_arrays arrays, partitioned_batch batch, const half_fft_tables *tables,
           uint32_t tasks) {
#if __CUDA_ARCH__ >= 800 || !defined(__CUDA_ARCH__)
    __shared__ uint4 packet[PACKET_VECTORS];
    const size_t period_pitch = size_t{arrays.rounds()} * ROUND_PACKETS * PACKET_VECTORS;
    const auto first_of = [&](uint32_t task) {
        const uint32_t each = 2 * arrays.subsegments;
        return arrays.sums +
               (task / each * batch.periods * period_pitch + task % each * PACKET_VECTORS);
    };
    const uint4 *coming = first_of(blockIdx.x);
    fetch(packet, coming);
    const half_fft fft(tables);
    for (uint32_t task = blockIdx.x; task < tasks; task += gridDim.x) {
        half2 sums[SETS][KEPT] = {};
        int loudest = 0;
        for (uint32_t period = 1; period <= batch.periods; period++) {
            half_pair sets[SETS][POINTS];
            __pipeline_wait_prior(0);
            __syncthreads();
            loudest = max(loudest, __float_as_int(take_fragments(fft, packet, sets)));
            __syncthreads();
            coming = period < batch.periods ? coming + period_pitch : first_of(task + gridDim.x);
            if (period < batch.periods || task + gridDim.x < tasks)
                fetch(packet, coming);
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
        const float bound =
            sqrtf(power) + BYTE_MARGIN * sqrtf(__int_as_float(loudest)) + LEAST_MARGIN;
        const uint32_t number = task / 2 / arrays.subsegments;
        const size_t baseband =
            size_t{batch.first_reference + number / batch.basebands} * arrays.basebands +
            batch.first_baseband + number % batch.basebands;
        if (threadIdx.x % WARP == 0)
            atomicMax(arrays.bounds + baseband * GROUP_SIZE +
                          (task % 2 * PACKET_ROW_FFTS + threadIdx.x / WARP),
                      __float_as_int(bound));
    }
#endif
}

auto kernel_for(const partitioned_arrays &arrays) {
    return arrays.advance == 4 ? search<13> : arrays.advance == 3 ? search<12> : search<8>;
}

} // namespace

void load_bounds(const gpu &device, const partitioned_arrays &arrays) {
    device.load(kernel_for(arrays));
}

void find_bounds(const gpu &device, cudaStream_t stream, const partitioned_arrays &arrays,
                 partitioned_batch batch, const half_fft_tables *tables) {
    const uint32_t tasks = batch.references * batch.basebands * arrays.subsegments * 2;
    device.launch("find bounds", kernel_for(arrays),
                  {blocks_for(tasks, blocks_for(BLOCK_PACKETS, batch.periods)), THREADS}, stream,
                  arrays, batch, tables, tasks);
}
