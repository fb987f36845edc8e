#include "kernels/measure/cfar.cuh"

namespace {

constexpr uint32_t WARPS = BLOCK_THREADS / WARP;
constexpr uint32_t SHAPES_IN_BLOCK = 64; /* enough to be worth transforming the snapshots again */

/* How measure_noise() is shared among its blocks. */
struct noise_blocks {
    uint32_t of_snapshots, shapes_each;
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
                              const sample_ring &whitened, fft_room room, uint32_t blocks,
                              number_range own_shapes) {
    const job_thresholds &arrays = view.thresholds;
    const whitening_plan &plan = view.plan.whitening;
    const uint32_t size = plan.snapshot, shapes = plan_shapes(&view.plan);
    const uint32_t first = blockIdx.x * (room.points / size), sharers = min(size / POINTS, WARP);
    float2 *points = room.of_block((blockIdx.z * gridDim.y + blockIdx.y) * blocks + blockIdx.x);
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
                          number_range own_shapes) {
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
        view.thresholds.bands[place * shapes + shape] = block_band_of(sums, plan.snapshot);
        if (may_hide_copies(sums, plan.snapshot))
            whitened.hides_copies[place] = true;
    }
}

/* Blocks are (each group of snapshots and then each block of samples, channel, some shapes). */
__global__ void __launch_bounds__(BLOCK_THREADS, 3)
    measure_noise(job_view view, job_extent extent, whitened_arrays whitened, fft_room room,
                  noise_blocks split) {
    const int64_t first = int64_t{blockIdx.z} * split.shapes_each;
    const number_range shapes = {first,
                                 min_i64(first + split.shapes_each, plan_shapes(&view.plan) + 1)};
    if (blockIdx.x < split.of_snapshots)
        measure_snapshots(view, extent, whitened.samples, room, split.of_snapshots, shapes);
    else
        measure_bands(view, whitened, (blockIdx.x - split.of_snapshots) * gridDim.y + blockIdx.y,
                      shapes);
}

/* Sets one step's threshold in every `apart`-th group. The groups share all but the powers through
 * their own bands. */
DEVICE void set_step(const job_view &view, const job_extent &extent, uint32_t row, uint32_t run,
                     uint32_t step, uint32_t first_group, uint32_t apart) {
    const bank_plan &plan = view.plan;
    const search_job &job = view.job;
    const job_thresholds &all = view.thresholds;
    const uint32_t shapes = plan_shapes(&plan), groups = plan.whitening.groups,
                   reference = row % plan.references;
    const float *powers = all.powers + row / plan.references * (shapes + 1ULL) * all.snapshots;
    const float *totals = powers + size_t{shapes} * all.snapshots;
    const reference_band band = plan.whitening.bands[reference];
    const cfar_step own = cfar_step_of(&plan, &job, &extent, &band, totals, run, step);
    const block_band *bands =
        all.bands + (step_block(&plan, &extent, own.index) * plan_rows(&plan) + row) * groups;
    for (uint32_t group = first_group; group < groups; group += apart)
        all.thresholds[((size_t{row} * groups + group) * job.runs + run) * all.steps + step] =
            cfar_threshold_of(
                &plan, &job, &extent, &own, bands[group],
                {powers + (size_t{reference} * groups + group) * all.snapshots, totals});
}

/* A thread for each step of each row, and for every gridDim.y-th group. */
__global__ void __launch_bounds__(BLOCK_THREADS) set_thresholds(job_view view, job_extent extent) {
    const uint32_t number = blockIdx.x * BLOCK_THREADS + threadIdx.x, step = number % extent.steps;
    const uint32_t run = number / extent.steps % view.job.runs,
                   row = number / extent.steps / view.job.runs;
    if (row < plan_rows(&view.plan) &&
        step <= step_of(&view.plan, &view.job, run, view.job.lags - 1))
        set_step(view, extent, row, run, step, blockIdx.y, gridDim.y);
}

/* A block for each entry of the kept list, whose bins lie in one group. */
__global__ void __launch_bounds__(BLOCK_THREADS)
    set_thresholds_of_kept(job_view view, job_extent extent, uint32_t hop) {
    const bank_plan &plan = view.plan;
    for (uint32_t i = blockIdx.x; i < *view.kept.count; i += gridDim.x) {
        const uint32_t row_fft = view.kept.row_ffts[i];
        const segment_strip strip =
            segment_strip_of(&plan, &view.job, hop, row_fft / plan.grid.count);
        const uint32_t last = step_of(&plan, &view.job, strip.run, strip.first + strip.lags - 1);
        for (uint32_t step = step_of(&plan, &view.job, strip.run, strip.first) + threadIdx.x;
             step <= last; step += BLOCK_THREADS)
            set_step(view, extent, strip.row, strip.run, step,
                     row_fft % plan.grid.count / plan.whitening.group_bins, plan.whitening.groups);
    }
}

unsigned full_blocks(const gpu &device) {
    return 8 * device.properties.multiProcessorCount;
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
    device.load(set_thresholds_of_kept);
    const size_t band_count = size_t{plan.channels} * plan_shapes(&plan);
    powers = pool.take<float>((band_count + plan.channels) * room.snapshots);
    bands = pool.take<block_band>(band_count * room.blocks);
    thresholds = pool.take<step_threshold>(band_count * room.steps);
}

void gpu_cfar::measure(cudaStream_t stream, job_view &view, const job_extent &extent,
                       const whitened_arrays &whitened) const {
    const bank_plan &plan = view.plan;
    const uint32_t size = plan.whitening.snapshot, shapes = plan_shapes(&plan);
    const auto snapshots = static_cast<uint32_t>(range_count(extent.snapshots));
    const noise_blocks split = {blocks_for(size_t{snapshots} * size, block_points(plan)),
                                (for_snapshots.room.spill ? shapes : SHAPES_IN_BLOCK) + 1};
    view.thresholds = {
        thresholds,        powers, bands, extent.steps, snapshots, 0, extent.blocks.first,
        whitened.is_wanted};
    if (size > WARP * POINTS)
        queue_zeros(powers, size_t{plan.channels} * (shapes + 1) * snapshots, stream);
    const dim3 blocks = {split.of_snapshots + static_cast<unsigned>(range_count(extent.blocks)),
                         plan.channels, blocks_for(shapes + 1, split.shapes_each)};
    device.launch("measure noise", measure_noise,
                  {blocks, BLOCK_THREADS, for_snapshots.shared_bytes()}, stream, view, extent,
                  whitened, for_snapshots.room, split);
}

void set_all_thresholds(const gpu &device, cudaStream_t stream, job_view &view) {
    const bank_plan &plan = view.plan;
    const unsigned steps =
        blocks_for(size_t{plan_rows(&plan)} * view.job.runs * view.thresholds.steps, BLOCK_THREADS);
    const unsigned parts = std::min(plan.whitening.groups, blocks_for(full_blocks(device), steps));
    view.thresholds.floor = 0;
    device.launch("set thresholds", set_thresholds, {{steps, parts}, BLOCK_THREADS}, stream, view,
                  job_extent_of(&plan, &view.job));
}

void set_kept_thresholds(const gpu &device, cudaStream_t stream, job_view &view, uint32_t hop) {
    view.thresholds.floor = 0;
    device.launch("set thresholds", set_thresholds_of_kept, {full_blocks(device), BLOCK_THREADS},
                  stream, view, job_extent_of(&view.plan, &view.job), hop);
}
