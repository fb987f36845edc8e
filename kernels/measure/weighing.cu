#include "kernels/measure/weighing.cuh"

namespace {

template <class T>
gpu_array<T> upload(gpu &device, const T *values, size_t count, bank_shape &shape) {
    gpu_array<T> copy = device.device_memory.take<T>(count, shape.device_bytes);
    check(cudaMemcpyAsync(copy.get(), values, count * sizeof(T), cudaMemcpyHostToDevice,
                          make_stream().get()),
          "uploading the references' bands");
    return copy;
}

} // namespace

bank_weighing::bank_weighing(gpu &device, const bank_plan &plan, bank_shape &shape)
    : on_device(plan.weighing),
      tables(upload(device, plan.weighing.taper, weighing_table_floats(&plan), shape)),
      bands(upload(device, plan.weighing.bands, plan.references, shape)) {
    weighing_point_at(&on_device, tables.get());
    on_device.bands = bands.get();
    const weighing_room room = weighing_room_for(&plan, shape.weighed_limit);
    for (uint32_t slot = 0; slot < shape.slots; slot++)
        slots.push_back({{device, plan, room, shape}, {device, plan, room, shape}});
}

void bank_weighing::before(uint32_t slot, cudaStream_t stream, job_view &view) const {
    const job_slot &own = slots[slot];
    view.plan.weighing = on_device;
    const job_extent extent = job_extent_of(&view.plan, &view.job);
    const weighed_arrays &weighed = own.weigher.run(stream, view, extent);
    view.bars = own.judge.run(stream, view, extent, weighed);
    view.ring = weighed.samples;
}

void bank_weighing::after(uint32_t slot, cudaStream_t stream, const job_view &view) const {
    slots[slot].weigher.send_excerpts(stream, view, job_extent_of(&view.plan, &view.job));
}

void bank_weighing::show(uint32_t slot, search_result &result) const {
    slots[slot].weigher.show_excerpts(result);
}
