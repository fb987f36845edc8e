#include "kernels/methods/score_stages.cuh"

namespace {

constexpr unsigned THREADS = 256;

/* Where one lag's highest key is, by the report's rule for ties. */
DEVICE uint32_t *best_key(const key_planes &planes, size_t place) {
    uint32_t *best = planes.keys + place;
    for (uint32_t plane = 1; plane < planes.count; plane++) {
        uint32_t *other = planes.keys + plane * planes.size + place;
        best = *other > (*best | KEY_BIN) ? other : best;
    }
    return best;
}

__global__ void unpack(key_planes planes, float *scores) {
    const size_t place = size_t{blockIdx.x} * THREADS + threadIdx.x;
    if (place < planes.size)
        scores[place] = fminf(key_score(*best_key(planes, place)), 1);
}

/* Each lag keeps its frequency. */
__global__ void repack(key_planes planes, const float *scores) {
    const size_t place = size_t{blockIdx.x} * THREADS + threadIdx.x;
    if (place >= planes.size)
        return;
    uint32_t *best = best_key(planes, place);
    const uint32_t key = key_of(__saturatef(scores[place]), key_bin(*best));
    for (uint32_t plane = 0; plane < planes.count; plane++)
        planes.keys[plane * planes.size + place] = 0;
    *best = key;
}

} // namespace

score_stages::score_stages(const method_setup &setup, gpu_stages &stages)
    : device(setup.device), stages(stages),
      size(size_t{plan_rows(&setup.plan)} * setup.shape.limit.runs * setup.shape.limit.lags),
      scores(setup.device.device_memory.take<float>(setup.shape.slots * (stages.size() + 1) * size,
                                                    setup.shape.device_bytes)) {
    device.load(unpack);
    device.load(repack);
}

void score_stages::run(uint32_t slot, cudaStream_t stream, const job_view &view) {
    const gpu::launch_shape every_lag = {blocks_for(view.planes.size, THREADS), THREADS};
    float *in = scores.get() + slot * (stages.size() + 1) * size;
    device.launch("unpack scores", unpack, every_lag, stream, view.planes, in);
    cudaStream_t before = stream;
    for (gpu_stage &stage : stages) {
        order_behind(stage.stream(), before, step_done.get());
        for (uint32_t run = 0; run < view.job.runs; run++)
            stage.run(stage_scores_block(&view.plan, &view.job, run, in, in + size));
        before = stage.stream();
        in += size;
    }
    order_behind(stream, before, step_done.get());
    device.launch("repack scores", repack, every_lag, stream, view.planes, in);
}
