#include "kernels/measure/whitening.cuh"

namespace {

template <class T>
gpu_array<T> upload(gpu &device, const T *values, size_t count, bank_shape &shape) {
    gpu_array<T> copy = device.device_memory.take<T>(count, shape.device_bytes);
    queue_copy(copy.get(), values, count * sizeof(T), make_stream().get(), "uploading the bands");
    return copy;
}

/* A little under it, as the device rounds differently. */
float lowest_white_threshold(const bank_plan &plan, const search_job &job) {
    float lowest = 1;
    for (uint32_t i = 0; i < plan.references; i++)
        lowest = fminf(lowest, white_noise_threshold(&plan, &job, plan.whitening.bands + i));
    return lowest * 0.9999F;
}

} // namespace

bank_whitening::bank_whitening(gpu &device, const bank_plan &plan, bank_shape &shape)
    : device(device), on_device(plan.whitening),
      tables(upload(device, plan.whitening.taper, whitening_table_floats(&plan), shape)),
      bands(upload(device, plan.whitening.bands, plan.references, shape)) {
    whitening_point_at(&on_device, tables.get());
    on_device.bands = bands.get();
    const whitening_room room = whitening_room_for(&plan, shape.whitened_limit);
    for (uint32_t slot = 0; slot < shape.slots; slot++)
        slots.push_back({{device, plan, room, shape}, {device, plan, room, shape}});
}

void bank_whitening::before(uint32_t slot, cudaStream_t stream, job_view &view, bool defers) {
    job_slot &own = slots[slot];
    const float floor = defers ? lowest_white_threshold(view.plan, view.job) : 0;
    view.plan.whitening = on_device;
    const job_extent extent = job_extent_of(&view.plan, &view.job);
    const whitened_arrays &whitened = own.whitener.run(stream, view, extent);
    own.cfar.measure(stream, view, extent, whitened);
    view.thresholds.floor = floor;
    if (!defers)
        set_all_thresholds(device, stream, view);
    view.ring = whitened.samples;
}

void bank_whitening::after(uint32_t slot, cudaStream_t stream, const job_view &view) const {
    slots[slot].whitener.send_whitened_blocks(stream, view, job_extent_of(&view.plan, &view.job));
}
