/* The spectra of the partitions and the input blocks. The FFT leaves each thread with one chunk. */
#include "kernels/partitioned/layout.cuh"

namespace {

using fft = block_fft<WARP_POINTS>;

/* Blocks are (reference and frequency, partition). The references are of unit energy. */
__global__ void __launch_bounds__(fft::THREADS)
    partition_spectrum(partitioned_arrays arrays, mixed_references references) {
    const uint32_t partition = blockIdx.y;
    float2 points[POINTS];
#pragma unroll
    for (int i = 0; i < POINTS; i++) {
        const uint32_t k = threadIdx.x + i * fft::THREADS;
        points[i] = k < arrays.partition
                        ? references.at(blockIdx.x, partition * arrays.partition + k)
                        : float2{};
    }
    fft().run(points);
    half2 *out =
        arrays.references +
        ((size_t{blockIdx.x / GROUP_SIZE} * CHUNKS + threadIdx.x) * (arrays.partitions() / 4) +
         partition / 4) *
            CHUNK_BINS * WARP +
        blockIdx.x % GROUP_SIZE * 4 + partition % 4;
#pragma unroll
    for (uint32_t a = 0; a < POINTS; a++) {
        const float2 bin = times(points[a], first_twiddle(a));
        out[size_t{a} * WARP] = __floats2half2_rn(NOISE_AMPLITUDE * bin.x, NOISE_AMPLITUDE * bin.y);
    }
}

/* Stores half of each thread's quads, by way of shared memory so that the writes coalesce. */
DEVICE void store_half(const quad *own, quad *out, size_t chunk_pitch) {
    constexpr uint32_t COUNT = CHUNK_BINS / 2, PITCH = COUNT + 1;
    static_assert(fft::THREADS * PITCH * sizeof(quad) <= fft::SHARED_BYTES);
    quad *shared = block_memory<quad>();
    __syncthreads();
#pragma unroll
    for (uint32_t a = 0; a < COUNT; a++)
        store_quad(shared + (threadIdx.x * PITCH + a), own[a]);
    __syncthreads();
#pragma unroll
    for (uint32_t i = 0; i < COUNT; i++) {
        const uint32_t chunk = (i * fft::THREADS + threadIdx.x) / COUNT, a = threadIdx.x % COUNT;
        *reinterpret_cast<uint4 *>(out + chunk * chunk_pitch + a) =
            *reinterpret_cast<const uint4 *>(shared + (chunk * PITCH + a));
    }
}

/* Phase is in units of 2^-32 cycles, so that it wraps exactly. */
DEVICE void mix_down(float2 (&points)[POINTS], uint32_t step, uint32_t first, float scale) {
    const auto phasor_at = [&](uint32_t n) {
        return phasor(static_cast<float>(static_cast<int32_t>(step * n)) * 0x1p-32F);
    };
    const float2 phase_step = phasor_at(fft::THREADS);
    float2 rotation = times(phasor_at(first + threadIdx.x), {scale, 0});
#pragma unroll
    for (float2 &point : points) {
        point = times(point, rotation);
        rotation = times(rotation, phase_step);
    }
}

/* Thread blocks are (four blocks, period, baseband). */
__global__ void __launch_bounds__(fft::THREADS, 2)
    block_spectrum(job_view view, partitioned_arrays arrays, partitioned_batch batch) {
    const uint32_t baseband = batch.first_baseband + blockIdx.z;
    const uint32_t transform = arrays.transform(view.plan, baseband) + blockIdx.y;
    sample_span span = segment_span(view.plan, view.job, arrays.hop, transform);
    const auto step = static_cast<uint32_t>(
        llrint(grid_frequency(&view.plan.grid, arrays.first_bin(baseband)) * 0x1p32));
    const fft transformer;
    quad made[CHUNK_BINS] = {};
#pragma unroll 1
    for (uint32_t block = 4 * blockIdx.x; block < 4 * blockIdx.x + 4; block++) {
        float2 points[POINTS];
        span.start = span.begin + block * arrays.partition;
        read_span(view.ring, span, points);
        mix_down(points, step, block * arrays.partition, arrays.scales[transform]);
        transformer.run(points);
#pragma unroll
        for (int a = 0; a < POINTS; a++)
            made[a] = {made[a].of[1], made[a].of[2], made[a].of[3],
                       __floats2half2_rn(points[a].x, -points[a].y)};
    }
    const size_t pitch = size_t{gridDim.z} * gridDim.y * gridDim.x * CHUNK_BINS;
    quad *out =
        arrays.input +
        ((size_t{blockIdx.z} * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x) * CHUNK_BINS;
    store_half(made, out, pitch);
    store_half(made + CHUNK_BINS / 2, out + CHUNK_BINS / 2, pitch);
}

} // namespace

void load_spectra(const gpu &device) {
    device.load(partition_spectrum, fft::SHARED_BYTES);
    device.load(block_spectrum, fft::SHARED_BYTES);
}

void transform_partitions(const gpu &device, cudaStream_t stream, const partitioned_arrays &arrays,
                          const mixed_references &references, uint32_t count) {
    device.launch("transform partitions", partition_spectrum,
                  {{count * GROUP_SIZE, arrays.partitions()}, fft::THREADS, fft::SHARED_BYTES},
                  stream, arrays, references);
}

void transform_blocks(const gpu &device, cudaStream_t stream, const job_view &view,
                      const partitioned_arrays &arrays, partitioned_batch batch) {
    device.launch("transform blocks", block_spectrum,
                  {{arrays.fours, batch.periods, batch.basebands}, fft::THREADS, fft::SHARED_BYTES},
                  stream, view, arrays, batch);
}
