#include "kernels/input/history.cuh"

device_history::device_history(gpu &device, const sample_ring &host_ring, uint64_t &device_bytes)
    : host(host_ring), on_device(host.mapped), signal(device), device(device) {
    const backend_host &wanted = device.host;
    const bool made_here = wanted.device_input || wanted.sample_stages->count > 0;
    copies = !made_here && (wanted.staging == STAGING_AUTO ? !device.properties.integrated
                                                           : wanted.staging == STAGING_COPY);
    if (made_here || copies) {
        bytes = device.device_memory.take<unsigned char>(ring_bytes(&host_ring), device_bytes);
        on_device.bytes = bytes.get();
    }
}

void device_history::copy(const char *name, const sample_ring &to, const sample_ring &from,
                          position_range range, cudaStream_t on) const {
    const auto copy_part = [&](unsigned char *part, size_t, size_t size) {
        device.step(name, on,
                    [&] { queue_copy(part, from.bytes + (part - to.bytes), size, on, name); });
    };
    for_each_part(to, range.begin, range.end - range.begin, copy_part);
}

void device_history::upload(position_range range) {
    if (range.begin < range.end)
        copy("upload", on_device, host.on_host, range, stream());
}

position_range device_history::leave_to_kernel(position_range needed, uint64_t most) {
    if (!is_a_copy())
        return {};
    if (held.end == 0 || needed.end > held.end + on_device.capacity)
        held = {needed.begin, needed.begin};
    upload({needed.begin, held.begin});
    const position_range newest = {held.end, max_u64(held.end, needed.end)};
    held = {min_u64(held.begin, needed.begin), newest.end};
    if (newest.end - newest.begin <= most)
        return newest;
    upload(newest);
    return {};
}

void device_history::fetch(position_range range, bool behind_arrivals) {
    if (behind_arrivals)
        order_before(fetches.get());
    copy("fetch", host.on_host, on_device, range, fetches.get());
    record(fetched.get(), fetches.get());
}
