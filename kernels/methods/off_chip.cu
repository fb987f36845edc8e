#include "kernels/methods/off_chip.cuh"

#include "kernels/device/energy.cuh"

namespace {

constexpr uint32_t LARGEST_BATCH = 32768;

/* Blocks are (reference and class, group of points). */
__global__ void mix_references(mixed_references references, float2 *out) {
    for (uint32_t k = blockIdx.y * THREADS + threadIdx.x; k < references.size;
         k += gridDim.y * THREADS)
        out[static_cast<size_t>(blockIdx.x) * references.size + k] = references.at(blockIdx.x, k);
}

/* Blocks are (transform, chunk). Leaves the energy of chunk i in before_chunk[i + 1]. */
__global__ void __launch_bounds__(THREADS) convert(job_view view, off_chip_arrays arrays) {
    __shared__ double before[spread(CHUNK) + 1];
    sample_span span = segment_span(view.plan, view.job, arrays.hop, blockIdx.x);
    span.start += blockIdx.y * CHUNK;
    float2 samples[POINTS];
    read_span(view.ring, span, samples);
    accumulate_energy(samples, before);
    const size_t transform = blockIdx.x, first = transform * arrays.size + blockIdx.y * CHUNK;
#pragma unroll
    for (int i = 0; i < POINTS; i++) {
        const unsigned n = threadIdx.x + i * THREADS;
        if (n < arrays.size) {
            arrays.spectra[first + n] = samples[i];
            arrays.in_chunk[first + n] = before[spread(n + 1)];
        }
    }
    if (threadIdx.x == 0)
        arrays.before_chunk[transform * (arrays.chunks + 1) + blockIdx.y + 1] =
            before[spread(CHUNK)];
}

/* A block for each transform turns its chunks' energies into running sums. */
__global__ void __launch_bounds__(THREADS) join_chunks(off_chip_arrays arrays) {
    double *before = arrays.before_chunk + blockIdx.x * (arrays.chunks + 1ULL);
    const uint32_t share = divide_up(arrays.chunks, THREADS), first = threadIdx.x * share;
    const uint32_t end = min(first + share, arrays.chunks);
    double sum = 0;
    for (uint32_t chunk = first; chunk < end; chunk++)
        sum += before[chunk + 1];
    sum = sum_of_earlier_threads(sum);
    for (uint32_t chunk = first; chunk < end; chunk++)
        before[chunk + 1] = sum += before[chunk + 1];
    if (threadIdx.x == 0)
        before[0] = 0;
}

/* Blocks are (group of lags, transform). */
__global__ void set_weights(off_chip_arrays arrays, uint32_t length, uint32_t periods,
                            uint32_t transforms) {
    const uint32_t n = blockIdx.x * THREADS + threadIdx.x;
    for (size_t transform = blockIdx.y; transform < transforms && n < arrays.hop;
         transform += gridDim.y) {
        const double *before = arrays.before_chunk + transform * (arrays.chunks + 1);
        const auto through = [&](uint32_t m) {
            return before[m / CHUNK] + arrays.in_chunk[transform * arrays.size + m];
        };
        arrays.weights[transform * arrays.hop + n] = weight_of(
            through(n + length - 1) - (n > 0 ? through(n - 1) : 0), before[arrays.chunks], periods);
    }
}

} // namespace

off_chip_method::off_chip_method(const method_setup &setup, screened_segments segments,
                                 uint32_t slots)
    : device(setup.device),
      cached_row_ffts(min_u64(
          power_of_two_from(device.properties.l2CacheSize / 4 / sizeof(float2) / segments.size),
          LARGEST_BATCH)),
      fft(setup.device, segments.size, batched_fft::halving(cached_row_ffts), work.get(),
          setup.shape.device_bytes),
      pool(setup.pool()) {
    device.load(convert);
    device.load(join_chunks);
    device.load(set_weights);
    const bank_plan &plan = setup.plan;
    const uint32_t size = segments.size, hop = segments.hop;
    arrays = {size, hop, blocks_for(size, CHUNK), grid_walk_for(&plan.grid, size)};
    const job_limit limit = setup.set_limits(segments, 1);
    setup.shape.slots = std::min(slots, setup.most_slots);
    std::generate_n(std::back_inserter(early), setup.shape.slots, [] { return make_stream(); });

    const unsigned mixed = plan.references * arrays.walk.classes;
    const size_t transforms = size_t{plan.channels} * segment_transforms(&plan) *
                              segment_count(limit.runs, limit.lags, hop);
    float2 *references = pool.take<float2>(size_t{mixed} * size);
    arrays.references = references;
    arrays.spectra = pool.take<float2>(transforms * size);
    arrays.in_chunk = pool.take<double>(transforms * size);
    arrays.before_chunk = pool.take<double>(transforms * (arrays.chunks + 1));
    arrays.weights = pool.take<float>(transforms * hop);
    keys = pool.take<uint32_t>(setup.least_keys());

    check(cudaStreamSynchronize(setup.stream), "uploading the references");
    device.launch("mix references", mix_references, {{mixed, arrays.chunks}, THREADS}, work.get(),
                  setup.mixed_for(size), references);
    fft.run(references, mixed);
}

/* Each cuFFT plan runs once here, so that no job waits for its kernels to load. */
void off_chip_method::take_products(size_t points) {
    arrays.products = pool.take<float2>(points);
    for (const uint32_t count :
         batched_fft::halving(min_u64(cached_row_ffts, points / arrays.size)))
        fft.run(arrays.products, count);
    check(cudaStreamSynchronize(work.get()), "transforming the references");
}

void off_chip_method::transform_input(job_view &view) const {
    const uint32_t transforms = view.plan.channels * segment_transforms(&view.plan) *
                                segment_count(view.job.runs, view.job.lags, arrays.hop);
    view.planes = planes_for(view, keys);
    device.launch("convert", convert, {{transforms, arrays.chunks}, THREADS}, work.get(), view,
                  arrays);
    device.launch("join chunks", join_chunks, {transforms, THREADS}, work.get(), arrays);
    device.launch("set weights", set_weights,
                  {{blocks_for(arrays.hop, THREADS), std::min(transforms, LARGEST_BATCH)}, THREADS},
                  work.get(), arrays, view.plan.length, view.plan.periods, transforms);
    fft.run(arrays.spectra, transforms);
}
