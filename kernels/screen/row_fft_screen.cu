#include "kernels/screen/row_fft_screen.cuh"

#include <utility>

namespace {

constexpr uint32_t BIN_GROUP = 8; /* longer ones would leave most of the GPU waiting for the last */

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
    : device(device), tables(device.device_memory.take<half_fft_tables>(1, shape.device_bytes)),
      how(how), lag_frames(job_limit_lag_frames(&plan, shape.limit)) {
    device.launch("fill tables", fill_tables, {1, WARP}, stream, tables.get());
    memory_store &here = device.device_memory;
    uint64_t &bytes = shape.device_bytes;
    const size_t row_ffts = size_t{segment_count(shape.limit.runs, shape.limit.lags, how.hop)} *
                            plan_rows(&plan) * plan.grid.count;
    masks = how.in_bin_groups ? row_ffts : 0;
    while (lists.size() < how.workspaces)
        lists.push_back({here.take<uint32_t>(row_ffts * how.items, bytes),
                         here.take<uint32_t>(2, bytes), here.take<uint32_t>(masks, bytes),
                         here.take<bool>(lag_frames, bytes)});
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
        check(cudaMemsetAsync(view.planes.keys, 0, keys * sizeof(uint32_t), stream),
              "clearing the keys");
        check(cudaMemsetAsync(own.marks.get(), 0, lag_frames * sizeof(bool), stream),
              "clearing the keys");
        if (masks > 0)
            check(cudaMemsetAsync(own.masks.get(), 0, masks * sizeof(uint32_t), stream),
                  "clearing the keys");
    }
    const uint32_t items = segment_count(view.job.runs, view.job.lags, how.hop) *
                           plan_rows(&view.plan) * view.plan.grid.count * how.items;
    view.kept = {own.row_ffts.get(),
                 own.count.get(),
                 own.marks.get(),
                 items,
                 items,
                 masks > 0 ? own.masks.get() : nullptr,
                 view.planes.count > 1 ? std::min(BIN_GROUP, view.planes.bins & -view.planes.bins)
                                       : BIN_GROUP};
    period(workspace, stream, view, segments);
}
