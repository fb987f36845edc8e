#include "kernels/methods/method.cuh"

namespace {

/* A job is long enough to hide its launches, and its arrays stay in the second-level cache. */
constexpr uint64_t JOB_SAMPLES = 768 << 10, JOB_KEYS = 4 << 20;

constexpr unsigned REPORT_TILES = 16;     /* in a block, whose summaries cross the bus together */
constexpr unsigned CENSUS_SAMPLES = 8192; /* that a block counts, at the most */

/* The whole launch counts the job's fresh samples that are not finite. */
DEVICE void count_non_finite(const job_view &view) {
    const sample_ring &ring = view.ring;
    if (!format_is_float(ring.format))
        return;
    const uint64_t stride = static_cast<uint64_t>(gridDim.x) * blockDim.x;
    unsigned count = 0;
    with_values(ring, [&](const auto *values) {
        for (uint32_t channel = 0; channel < ring.channels; channel++)
#pragma unroll 4
            for (uint64_t position = view.job.fresh + blockIdx.x * blockDim.x + threadIdx.x;
                 position < view.job.end; position += stride)
                count += !is_finite(scaled(values[value_place(ring, position, channel)]));
    });
    count = warp_sum(count);
    if (count > 0 && threadIdx.x % WARP == 0)
        atomicAdd(&view.output.status->non_finite, count);
}

__global__ void __launch_bounds__(REPORT_TILES *WARP) report(job_view view, size_t tiles) {
    __shared__ tile_summary summaries[REPORT_TILES];
    const size_t first = static_cast<size_t>(blockIdx.x) * REPORT_TILES;
    const unsigned warp = threadIdx.x / WARP;
    if (first + warp < tiles) {
        const tile_summary summary = report_tile(view, first + warp);
        if (threadIdx.x % WARP == 0)
            summaries[warp] = summary;
    }
    __syncthreads();
    if (threadIdx.x < REPORT_TILES && first + threadIdx.x < tiles)
        view.output.tiles[first + threadIdx.x] = summaries[threadIdx.x];
    count_non_finite(view);
}

} // namespace

uploaded_references::uploaded_references(gpu &device, const bank_plan &plan, bank_shape &shape,
                                         uint32_t most_slots)
    : waveforms(device.device_memory.take<float2>(size_t{plan.references} * plan.length,
                                                  shape.device_bytes)),
      setup{device, plan, waveforms.get(), stream.get(), shape, most_slots} {
    check(cudaMemcpyAsync(waveforms.get(), plan.waveforms,
                          sizeof(float2) * plan.references * plan.length, cudaMemcpyHostToDevice,
                          stream.get()),
          "uploading the references");
}

std::unique_ptr<batch_method> make_batch_method(const method_setup &setup) {
    auto fused = setup.device.host.force_cufft ? nullptr : make_fused_method(setup);
    return fused ? std::move(fused) : make_cufft_method(setup);
}

job_limit method_setup::limit_for(uint32_t hop) const {
    const uint64_t keys_per_lag = plan_rows(&plan) * divide_up(plan.grid.count, PLANE_BINS);
    return segment_job_limit(
        &plan, hop, min_u64(JOB_SAMPLES / plan.channels, JOB_KEYS * plan.looks / keys_per_lag));
}

key_planes planes_for(const job_view &view, uint32_t *keys, uint32_t bins) {
    return {keys, blocks_for(view.plan.grid.count, bins), bins,
            static_cast<size_t>(plan_rows(&view.plan)) * view.job.runs * view.job.lags};
}

key_planes planes_to_fill(const job_view &view, uint32_t *keys, size_t room, size_t strips,
                          size_t blocks) {
    const size_t wanted = min_u64(divide_up(blocks, strips), room / planes_for(view, keys, 1).size);
    return planes_for(view, keys, min_u64(divide_up(view.plan.grid.count, wanted), PLANE_BINS));
}

size_t least_keys(const bank_plan &plan, job_limit limit) {
    return divide_up(plan.grid.count, PLANE_BINS) * plan_rows(&plan) * limit.runs * limit.lags;
}

void load_report(const gpu &device) {
    device.load(report);
}

void launch_report(const gpu &device, cudaStream_t stream, const job_view &view) {
    const size_t tiles = static_cast<size_t>(plan_rows(&view.plan)) * view.job.runs *
                         job_run_tiles(&view.plan, &view.job);
    const unsigned blocks = std::max(blocks_for(tiles, REPORT_TILES),
                                     blocks_for(view.job.end - view.job.fresh, CENSUS_SAMPLES));
    device.launch("report", report, {blocks, REPORT_TILES * WARP}, stream, view, tiles);
}
