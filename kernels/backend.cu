/* The table that libpeaktag loads: C calls in, error codes out. */
#include <future>

#include "kernels/bank.cuh"

namespace {

struct cuda_backend {
    gpu device;
    std::unique_ptr<device_history> history;

    explicit cuda_backend(const backend_host &host) : device(host) {}
};

struct bank_handle {
    cuda_backend &backend;
    cuda_bank bank;
};

template <class Work>
int as_code(const backend_host &host, Work work) {
    try {
        return work();
    } catch (const std::bad_alloc &) {
        return host.fail(PEAKTAG_ERROR_MEMORY, "out of memory for the cuda back end");
    } catch (const std::exception &error) {
        return host.fail(PEAKTAG_ERROR_BACKEND, "%s", error.what());
    }
}

/* Calls from the application's threads run on one of our own, which leaves their current device
 * and context as they were. */
template <class Work>
int aside(const backend_host &host, Work work) {
    return as_code(host, [&] {
        std::async(std::launch::async, [&] {
            (void)cudaSetDevice(host.device); /* if it fails, so does the work, with the reason */
            (void)cudaGetLastError();
            work();
        }).get();
        return PEAKTAG_OK;
    });
}

template <class Work>
int on_engine(void *handle, Work work) {
    bank_handle &own = *static_cast<bank_handle *>(handle);
    const backend_host &host = own.backend.device.host;
    return as_code(host, [&] {
        thread_local int current_device = -1;
        if (current_device != host.device)
            check(cudaSetDevice(host.device), "choosing the GPU");
        current_device = host.device;
        return work(own.bank, *own.backend.history);
    });
}

int open_backend(const backend_host *host, void **backend, char *name, size_t capacity) {
    return aside(*host, [&] {
        auto *made = new cuda_backend(*host);
        const cudaDeviceProp &properties = made->device.properties;
        (void)snprintf(name, capacity, "%s (GPU %d, sm_%d%d)", properties.name, host->device,
                       properties.major, properties.minor);
        *backend = made;
    });
}

int attach(void *backend, const sample_ring *ring, uint64_t *device_bytes) {
    cuda_backend &own = *static_cast<cuda_backend *>(backend);
    return aside(own.device.host, [&] {
        own.history = std::make_unique<device_history>(own.device, *ring, *device_bytes);
    });
}

void close_backend(void *backend) {
    auto *own = static_cast<cuda_backend *>(backend);
    aside(own->device.host, [&] { delete own; });
}

int open_bank(void *backend, const bank_plan *plan, void **bank, bank_shape *shape) {
    cuda_backend &own = *static_cast<cuda_backend *>(backend);
    return aside(own.device.host,
                 [&] { *bank = new bank_handle{own, {own.device, *plan, *shape}}; });
}

void close_bank(void *bank) {
    auto *own = static_cast<bank_handle *>(bank);
    aside(own->backend.device.host, [&] { delete own; });
}

int start(void *handle, uint32_t slot, const search_job *job) {
    return on_engine(handle, [&](cuda_bank &bank, device_history &history) {
        bank.start(history, slot, *job);
        return PEAKTAG_OK;
    });
}

int collect(void *handle, uint32_t slot, search_result *result) {
    return on_engine(handle, [&](cuda_bank &bank, device_history &) {
        return bank.collect(slot, *result) ? PEAKTAG_OK : BACKEND_BUSY;
    });
}

int rest(void *handle) {
    return on_engine(handle, [&](cuda_bank &bank, device_history &history) {
        bank.rest(history);
        return PEAKTAG_OK;
    });
}

} // namespace

extern "C" PEAKTAG_API const backend_table peaktag_cuda_backend = {
    BACKEND_VERSION, "cuda",     true,  open_backend, attach, close_backend,
    open_bank,       close_bank, start, collect,      rest,
};
