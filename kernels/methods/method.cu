#include "kernels/methods/method.cuh"

namespace {

/* A job is long enough to hide its launches, and its arrays stay in the second-level cache. */
constexpr uint64_t JOB_SAMPLES = 768 << 10, JOB_KEYS = 4 << 20;
/* With more banks than this, their jobs shrink, so that together they take no more memory. */
constexpr uint64_t FULL_BANKS = 4;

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

job_limit method_setup::limit_for(uint32_t hop) const {
    const uint64_t keys_per_lag = plan_rows(&plan) * divide_up(plan.grid.count, PLANE_BINS);
    const uint64_t alone =
        min_u64(JOB_SAMPLES / plan.channels, JOB_KEYS * plan.looks / keys_per_lag);
    return segment_job_limit(&plan, hop,
                             alone * FULL_BANKS / max_u64(FULL_BANKS, device.host.banks));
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
