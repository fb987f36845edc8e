#include "kernels/screen/row_fft_screen.cuh"

#include <utility>

namespace {

constexpr uint32_t BIN_GROUP = 8; /* longer groups would balance the load badly */

__global__ void fill_tables(half_fft_tables *tables) {
    tables->fill(threadIdx.x);
}

} // namespace

bool row_fft_screen::runs_here(const gpu &device) {
    cudaFuncAttributes attributes{};
    return device.properties.major >= 8 &&
           cudaFuncGetAttributes(&attributes, reinterpret_cast<const void *>(fill_tables)) ==
               cudaSuccess &&
           attributes.ptxVersion >= 80;
}

row_fft_screen::row_fft_screen(gpu &device, const bank_plan &plan, listing how, cudaStream_t stream,
                               bank_shape &shape)
    : device(device), pool(device.device_memory, shape.device_bytes), how(how),
      lag_frames(job_limit_lag_frames(&plan, shape.limit)) {
    device.launch("fill tables", fill_tables, {1, WARP}, stream, tables);
    const size_t row_ffts = size_t{segment_count(shape.limit.runs, shape.limit.lags, how.hop)} *
                            plan_rows(&plan) * plan.grid.count;
    masks = how.in_bin_groups ? row_ffts : 0;
    while (lists.size() < how.workspaces)
        lists.push_back({pool.take<uint32_t>(row_ffts * how.items), pool.take<uint32_t>(2),
                         pool.take<uint32_t>(masks), pool.take<bool>(lag_frames)});
}

bool row_fft_screen::takes(uint32_t workspace, const job_view &view) {
    const bool taken =
        view.kept.most > 0 && job_is_screened(&view.plan, &view.job, how.shape, how.hop);
    lists[workspace].is_clear &= taken;
    return taken;
}

void row_fft_screen::run(uint32_t workspace, cudaStream_t stream, job_view &view,
                         const segment_arrays &segments, size_t keys) {
    job_list &own = lists[workspace];
    if (!std::exchange(own.is_clear, true)) {
        queue_zeros(view.planes.keys, keys, stream);
        queue_zeros(own.marks, lag_frames, stream);
        if (masks > 0)
            queue_zeros(own.masks, masks, stream);
    }
    const uint32_t items = segment_count(view.job.runs, view.job.lags, how.hop) *
                           plan_rows(&view.plan) * view.plan.grid.count * how.items;
    const uint32_t bins = view.planes.bins;
    uint32_t group = view.planes.count > 1 ? std::min(BIN_GROUP, bins & -bins) : BIN_GROUP;
    if (view.job.is_cfar && plan_groups(&view.plan) > 1) /* its bins share one threshold */
        group = std::min(group, view.plan.whitening.group_bins);
    view.kept = {own.row_ffts, own.count, own.marks, items, items, masks ? own.masks : nullptr,
                 group};
    list_kept(workspace, stream, view, segments);
}
