#include "kernels/measure/report.cuh"

namespace {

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
