#include "kernels/measure/cfar.cuh"

namespace {

constexpr uint32_t WARPS = BLOCK_THREADS / WARP;
constexpr uint32_t SHAPES_IN_BLOCK = 64; /* enough to be worth transforming the snapshots again */

struct cfar_arrays {
    float *powers;     /* [channel][each shape, and then the total][snapshot] */
    block_band *bands; /* [block][channel][shape] */
    step_threshold *thresholds;
    uint32_t snapshots, fft_blocks;
    uint32_t shapes_each; /* for a block */
};

/* The sum of power * shape over a thread's bins: four runs of four, `apart` bins apart. */
DEVICE float through_shape(const float (&powers)[POINTS], const float *shape, uint32_t apart) {
    float sum = 0;
#pragma unroll
    for (int i = 0; i < POINTS; i += 4) {
        const float4 four = shape ? __ldg(reinterpret_cast<const float4 *>(shape + i / 4 * apart))
                                  : float4{1, 1, 1, 1};
        sum += four.x * powers[i] + four.y * powers[i + 1] + four.z * powers[i + 2] +
               four.w * powers[i + 3];
    }
    return sum;
}

/* Up to 32 threads share a snapshot's bins. A snapshot of over 512 is summed by atomics, so its
 * output must start at 0. */
DEVICE void measure_snapshots(const job_view &view, const job_extent &extent,
                              const sample_ring &whitened, fft_room room, const cfar_arrays &arrays,
                              number_range own_shapes) {
    const whitening_plan &plan = view.plan.whitening;
    const uint32_t size = plan.snapshot, shapes = plan_shapes(&view.plan);
    const uint32_t first = blockIdx.x * (room.points / size), sharers = min(size / POINTS, WARP);
    float2 *points =
        room.of_block((blockIdx.z * gridDim.y + blockIdx.y) * arrays.fft_blocks + blockIdx.x);
    const int64_t index = (extent.snapshots.first + first) * (size / 2);
    for_samples(
        whitened, span_from(view.job.origin, index, extent.whitened, blockIdx.y), room.points,
        [&](uint32_t n) { return (n & -size) / 2 + (n & (size - 1)); },
        [&](uint32_t n, float2 sample) {
            points[spread(n)] = weighted(sample, __ldg(plan.hann + (n & (size - 1))));
        });
    any_fft<false>(points, room.points, size);
    for (uint32_t n = threadIdx.x * POINTS; n < room.points; n += BLOCK_POINTS) {
        const uint32_t start = n & -size, snapshot = first + (n >> log2_of(size));
        const uint32_t bin = n - start - (threadIdx.x & (sharers - 1)) * (POINTS - 4);
        float powers[POINTS];
#pragma unroll
        for (int i = 0; i < POINTS; i++)
            powers[i] = power_of(
                points[spread(start + bits_reversed(bin + i / 4 * 4 * sharers + i % 4, size))]);
#pragma unroll 4
        for (size_t shape = own_shapes.first; shape < static_cast<size_t>(own_shapes.end);
             shape++) {
            float sum = through_shape(
                powers, shape < shapes ? plan.shapes + shape * size + bin : nullptr, 4 * sharers);
            for (uint32_t apart = sharers / 2; apart > 0; apart /= 2)
                sum += __shfl_xor_sync(WHOLE_WARP, sum, apart);
            if ((threadIdx.x & (sharers - 1)) != 0 || snapshot >= arrays.snapshots)
                continue;
            float *out = arrays.powers + (blockIdx.y * (shapes + 1ULL) + shape) * arrays.snapshots +
                         snapshot;
            if (size > WARP * POINTS)
                atomicAdd(out, sum);
            else
                *out = sum;
        }
    }
}

/* A warp for each shape. */
DEVICE void measure_bands(const job_view &view, const whitened_arrays &whitened, size_t place,
                          block_band *bands, number_range own_shapes) {
    const whitening_plan &plan = view.plan.whitening;
    const uint32_t coarse = min(plan.bins, plan.snapshot), shapes = plan_shapes(&view.plan);
    const float *folded = whitened.folded + place * FOLDED_SPECTRA * coarse;
    for (size_t shape = own_shapes.first + threadIdx.x / WARP;
         shape < min_u64(own_shapes.end, shapes); shape += WARPS) {
        band_sums sums = {};
#pragma unroll 4
        for (uint32_t k = threadIdx.x % WARP; k < plan.snapshot; k += WARP)
            band_sums_add(&sums, __ldg(plan.shapes + shape * plan.snapshot + k),
                          folded + nearest_bin(k, plan.snapshot, coarse), coarse);
        sums = {warp_sum(sums.ug), warp_sum(sums.us), warp_sum(sums.uu),     warp_sum(sums.uugg),
                warp_sum(sums.ud), warp_sum(sums.d),  warp_sum(sums.root_ud)};
        if (threadIdx.x % WARP != 0)
            continue;
        bands[place * shapes + shape] = block_band_of(sums, plan.snapshot);
        if (may_hide_copies(sums, plan.snapshot))
            whitened.hides_copies[place] = true;
    }
}

/* Blocks are (each group of snapshots and then each block of samples, channel, some shapes). */
__global__ void __launch_bounds__(BLOCK_THREADS, 3)
    measure_noise(job_view view, job_extent extent, whitened_arrays whitened, fft_room room,
                  cfar_arrays arrays) {
    const int64_t first = int64_t{blockIdx.z} * arrays.shapes_each;
    const number_range shapes = {first,
                                 min_i64(first + arrays.shapes_each, plan_shapes(&view.plan) + 1)};
    if (blockIdx.x < arrays.fft_blocks)
        measure_snapshots(view, extent, whitened.samples, room, arrays, shapes);
    else
        measure_bands(view, whitened, (blockIdx.x - arrays.fft_blocks) * gridDim.y + blockIdx.y,
                      arrays.bands, shapes);
}

/* A thread for each step of each row, and for every gridDim.y-th group. The groups share all but
 * the powers through their own bands. */
__global__ void __launch_bounds__(BLOCK_THREADS)
    set_thresholds(job_view view, job_extent extent, cfar_arrays arrays) {
    const bank_plan &plan = view.plan;
    const search_job &job = view.job;
    const uint32_t number = blockIdx.x * BLOCK_THREADS + threadIdx.x, shapes = plan_shapes(&plan);
    const uint32_t step = number % extent.steps, run = number / extent.steps % job.runs;
    const uint32_t row = number / extent.steps / job.runs, channel = row / plan.references,
                   reference = row % plan.references, groups = plan.whitening.groups;
    const int64_t index = step_index(&plan, &job, run, step);
    if (channel >= plan.channels || index >= job_period_index(&plan, &job, run, 0) + job.lags)
        return;
    const float *powers = arrays.powers + channel * (shapes + 1ULL) * arrays.snapshots;
    const float *totals = powers + size_t{shapes} * arrays.snapshots;
    const reference_band band = plan.whitening.bands[reference];
    const cfar_step own = cfar_step_of(&plan, &job, &extent, &band, totals, run, step);
    const block_band *bands =
        arrays.bands + (step_block(&plan, &extent, index) * plan_rows(&plan) + row) * groups;
    for (uint32_t group = blockIdx.y; group < groups; group += gridDim.y)
        arrays.thresholds[((size_t{row} * groups + group) * job.runs + run) * extent.steps + step] =
            cfar_threshold_of(
                &plan, &job, &extent, &own, bands[group],
                {powers + (size_t{reference} * groups + group) * arrays.snapshots, totals});
}

uint32_t block_points(const bank_plan &plan) {
    return std::max(plan.whitening.snapshot, BLOCK_POINTS);
}

} // namespace

/* Snapshots too long for shared memory are transformed once for all shapes, to save memory. */
gpu_cfar::gpu_cfar(gpu &device, const bank_plan &plan, whitening_room room, bank_shape &shape)
    : device(device), for_snapshots(device, measure_noise, block_points(plan),
                                    room.snapshots * plan.channels, shape.device_bytes),
      pool(device.device_memory, shape.device_bytes) {
    device.load(set_thresholds);
    const size_t band_count = size_t{plan.channels} * plan_shapes(&plan);
    powers = pool.take<float>((band_count + plan.channels) * room.snapshots);
    bands = pool.take<block_band>(band_count * room.blocks);
    thresholds = pool.take<step_threshold>(band_count * room.steps);
}

job_thresholds gpu_cfar::run(cudaStream_t stream, const job_view &view, const job_extent &extent,
                             const whitened_arrays &whitened) const {
    const bank_plan &plan = view.plan;
    const uint32_t size = plan.whitening.snapshot, shapes = plan_shapes(&plan);
    const auto snapshots = static_cast<uint32_t>(range_count(extent.snapshots));
    const uint32_t fft_blocks = blocks_for(size_t{snapshots} * size, block_points(plan));
    const uint32_t shapes_each = (for_snapshots.room.spill ? shapes : SHAPES_IN_BLOCK) + 1;
    const cfar_arrays arrays = {powers, bands, thresholds, snapshots, fft_blocks, shapes_each};
    if (size > WARP * POINTS)
        queue_zeros(powers, size_t{plan.channels} * (shapes + 1) * snapshots, stream);
    const dim3 blocks = {arrays.fft_blocks + static_cast<unsigned>(range_count(extent.blocks)),
                         plan.channels, blocks_for(shapes + 1, arrays.shapes_each)};
    device.launch("measure noise", measure_noise,
                  {blocks, BLOCK_THREADS, for_snapshots.shared_bytes()}, stream, view, extent,
                  whitened, for_snapshots.room, arrays);
    const unsigned steps =
        blocks_for(size_t{plan_rows(&plan)} * view.job.runs * extent.steps, BLOCK_THREADS);
    const unsigned parts = std::min(
        plan.whitening.groups, blocks_for(8ULL * device.properties.multiProcessorCount, steps));
    device.launch("set thresholds", set_thresholds, {{steps, parts}, BLOCK_THREADS}, stream, view,
                  extent, arrays);
    return {thresholds, extent.steps, extent.blocks.first, whitened.is_wanted};
}
