/* The spectra of the parts and the blocks. A block's FFT leaves each thread with one chunk. */
#include "kernels/parts/layout.cuh"

namespace {

using fft = block_fft<WARP_POINTS>;

/* Blocks are (reference and frequency, part). The references are of unit energy. */
__global__ void __launch_bounds__(fft::THREADS)
    part_spectrum(parts_arrays arrays, mixed_references references) {
    const uint32_t part = blockIdx.y;
    float2 points[POINTS];
#pragma unroll
    for (int i = 0; i < POINTS; i++) {
        const uint32_t k = threadIdx.x + i * fft::THREADS;
        points[i] = k < arrays.part ? references.at(blockIdx.x, part * arrays.part + k) : float2{};
    }
    fft().run(points);
    half2 *out =
        arrays.references +
        ((size_t{blockIdx.x / OCTET} * CHUNKS + threadIdx.x) * (arrays.parts() / 4) + part / 4) *
            CHUNK_BINS * WARP +
        blockIdx.x % OCTET * 4 + part % 4;
#pragma unroll
    for (size_t a = 0; a < POINTS; a++)
        out[a * WARP] =
            __floats2half2_rn(NOISE_AMPLITUDE * points[a].x, NOISE_AMPLITUDE * points[a].y);
}

/* Blocks are (block, look, strand). A phase is a share of 2^32, so that it wraps round exactly. */
__global__ void __launch_bounds__(fft::THREADS, 3)
    block_spectrum(job_view view, parts_arrays arrays, parts_batch batch) {
    const uint32_t strand = batch.first_strand + blockIdx.z, first = blockIdx.x * arrays.part;
    const uint32_t transform = arrays.transform(view.plan, strand) + blockIdx.y;
    sample_span span = segment_span(view.plan, view.job, arrays.hop, transform);
    span.start += first;
    float2 points[POINTS];
    read_span(view.ring, span, points);
    const auto step = static_cast<uint32_t>(
        llrint(grid_frequency(&view.plan.grid, arrays.first_bin(strand)) * 0x1p32));
    const auto turn_at = [&](uint32_t n) {
        return phasor(static_cast<float>(static_cast<int32_t>(step * n)) * 0x1p-32F);
    };
    const float2 onward = turn_at(fft::THREADS);
    float2 turn = times(turn_at(first + threadIdx.x), {arrays.scales[transform], 0});
#pragma unroll
    for (float2 &point : points) {
        point = times(point, turn);
        turn = times(turn, onward);
    }
    fft().run(points);
    const size_t place =
        ((size_t{threadIdx.x} * gridDim.z + blockIdx.z) * gridDim.y + blockIdx.y) * gridDim.x +
        blockIdx.x;
    quad *out = reinterpret_cast<quad *>(arrays.input + place * CHUNK_BINS);
#pragma unroll
    for (int a = 0; a < POINTS; a += 4) {
        quad four;
#pragma unroll
        for (int i = 0; i < 4; i++)
            four.of[i] = __floats2half2_rn(points[a + i].x, -points[a + i].y);
        store_quad(out + a / 4, four);
    }
}

} // namespace

void load_spectra(const gpu &device) {
    device.load(part_spectrum, fft::SHARED_BYTES);
    device.load(block_spectrum, fft::SHARED_BYTES);
}

void transform_parts(const gpu &device, cudaStream_t stream, const parts_arrays &arrays,
                     const mixed_references &references, uint32_t count) {
    device.launch("transform parts", part_spectrum,
                  {{count * OCTET, arrays.parts()}, fft::THREADS, fft::SHARED_BYTES}, stream,
                  arrays, references);
}

void transform_blocks(const gpu &device, cudaStream_t stream, const job_view &view,
                      const parts_arrays &arrays, parts_batch batch) {
    device.launch("transform blocks", block_spectrum,
                  {{arrays.blocks, batch.looks, batch.strands}, fft::THREADS, fft::SHARED_BYTES},
                  stream, view, arrays, batch);
}
