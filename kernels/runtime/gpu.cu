#include "kernels/runtime/gpu.cuh"

#include <cstdlib>
#include <stdexcept>

void check(cudaError_t status, const char *doing) {
    if (status == cudaSuccess)
        return;
    const std::string message = std::string(doing) + ": " + cudaGetErrorString(status);
    if (status == cudaErrorInvalidValue || status == cudaErrorInvalidResourceHandle)
        throw std::invalid_argument(message);
    throw std::runtime_error(message);
}

owned_stream make_stream(bool urgent) {
    int lowest = 0, highest = 0;
    check(cudaDeviceGetStreamPriorityRange(&lowest, &highest), "making a stream");
    cudaStream_t stream = nullptr;
    check(cudaStreamCreateWithPriority(&stream, cudaStreamNonBlocking, urgent ? highest : lowest),
          "making a stream");
    return owned_stream(stream);
}

owned_event make_event(unsigned flags) {
    cudaEvent_t event = nullptr;
    check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming | flags), "making an event");
    return owned_event(event);
}

memory_store::~memory_store() {
    for (const auto &[bytes, memory] : spare)
        (void)(on_host ? cudaFreeHost(memory) : cudaFree(memory));
}

void memory_store::returner::operator()(void *memory) const {
    const std::lock_guard<std::mutex> held(store->lock);
    store->spare.emplace(bytes, memory);
}

void *memory_store::take_bytes(size_t &bytes) {
    bytes = max_u64(bytes, 1);
    {
        const std::lock_guard<std::mutex> held(lock);
        const auto fit = spare.lower_bound(bytes);
        if (fit != spare.end() && fit->first <= 2 * bytes) {
            bytes = fit->first;
            return spare.extract(fit).mapped();
        }
    }
    void *memory = nullptr;
    const cudaError_t status =
        on_host ? cudaHostAlloc(&memory, bytes, cudaHostAllocMapped) : cudaMalloc(&memory, bytes);
    if (status == cudaErrorMemoryAllocation)
        throw std::runtime_error("no room for " + std::to_string(divide_up(bytes, 1 << 20)) +
                                 " MiB more of " + (on_host ? "pinned" : "GPU") +
                                 " memory; free some, or search for fewer or shorter references");
    check(status, "taking memory");
    return memory;
}

void memory_store::poison(void *memory, size_t bytes) const {
    if (on_host)
        std::fill_n(static_cast<char *>(memory), bytes, -1);
    else
        check(cudaMemsetAsync(memory, -1, bytes, make_stream().get()), "poisoning memory");
}

gpu::gpu(const backend_host &host) : host(host) {
    int driver = 0, count = 0;
    check(cudaDriverGetVersion(&driver), "finding the NVIDIA driver");
    if (driver == 0)
        throw std::runtime_error("no NVIDIA driver is installed");
    check(cudaGetDeviceCount(&count), "finding a GPU");
    if (host.device >= count)
        throw std::runtime_error("there is no GPU " + std::to_string(host.device) +
                                 "; set device from 0 to " + std::to_string(count - 1));
    check(cudaGetDeviceProperties(&properties, host.device), "reading the GPU's properties");
    if (host.shared_limit > 0)
        properties.sharedMemPerBlockOptin = host.shared_limit;
    check(cudaSetDevice(host.device), "starting the GPU");
}

void gpu::load_kernel(const void *kernel, size_t shared_bytes) {
    cudaFuncAttributes attributes{};
    check(cudaFuncGetAttributes(&attributes, kernel),
          "loading a kernel (was this GPU in the build's CUDA_ARCH?)");
    if (shared_bytes > 0)
        check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                   static_cast<int>(shared_bytes)),
              "giving a kernel its shared memory");
}
