#include "kernels/history.cuh"

device_history::device_history(gpu &device, const sample_ring &host_ring, uint64_t &device_bytes)
    : on_device(host_ring), mapped(host_ring), bell(device), device(device), on_host(host_ring) {
    device_bytes = 0;
    if (device.host.staging == STAGING_AUTO ? !device.properties.integrated
                                            : device.host.staging == STAGING_COPY)
        bytes = device.device_memory.take<unsigned char>(ring_bytes(&host_ring), device_bytes);
    check(cudaHostRegister(host_ring.bytes, ring_bytes(&host_ring), cudaHostRegisterMapped),
          "pinning the ring");
    const cudaError_t status = cudaHostGetDevicePointer(&mapped.bytes, host_ring.bytes, 0);
    if (status != cudaSuccess)
        (void)cudaHostUnregister(host_ring.bytes);
    check(status, "mapping the ring");
    on_device.bytes = is_a_copy() ? bytes.get() : mapped.bytes;
}

device_history::~device_history() {
    uploads.reset();
    (void)cudaHostUnregister(on_host.bytes);
}

void device_history::upload(position_range range) {
    for (uint64_t at = range.begin, count = 0; at < range.end; at += count) {
        count = ring_straight(&on_host, at, range.end - at);
        device.step("upload", stream(), [&] {
            check(cudaMemcpyAsync(ring_at(&on_device, at), ring_at(&on_host, at),
                                  count * ring_sample_bytes(&on_host), cudaMemcpyHostToDevice,
                                  stream()),
                  "upload");
        });
    }
}

position_range device_history::leave_to_kernel(position_range needed, uint64_t most) {
    if (!is_a_copy())
        return {};
    if (held.end == 0 || needed.end > held.end + on_host.capacity)
        held = {needed.begin, needed.begin};
    upload({needed.begin, held.begin});
    const position_range newest = {held.end, max_u64(held.end, needed.end)};
    held = {min_u64(held.begin, needed.begin), newest.end};
    if (newest.end - newest.begin <= most)
        return newest;
    upload(newest);
    return {};
}

void device_history::bring(position_range needed) {
    leave_to_kernel(needed, 0);
}

void device_history::order_before(cudaStream_t other) {
    check(cudaEventRecord(uploaded.get(), stream()), "ordering the upload");
    check(cudaStreamWaitEvent(other, uploaded.get()), "ordering the upload");
}
