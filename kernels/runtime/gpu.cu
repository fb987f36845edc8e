#include "kernels/runtime/gpu.cuh"

#include <atomic>
#include <cstdlib>
#include <stdexcept>

namespace {

std::atomic<size_t> held_in_limits;

/* For tests: the limits of a small Pascal, Turing or Ampere card, named by its shared memory. */
void shrink(cudaDeviceProp &card, const std::string &kibibytes) {
    const bool is_pascal = kibibytes == "48", is_turing = kibibytes == "64";
    if (!is_pascal && !is_turing && kibibytes != "100")
        throw std::runtime_error("PEAKTAG_SMALL_CARD is \"" + kibibytes +
                                 "\"; give 48, 64 or 100, or unset it");
    card.major = std::min(card.major, is_pascal ? 6 : is_turing ? 7 : 8);
    card.sharedMemPerBlockOptin = min_u64(card.sharedMemPerBlockOptin, (is_pascal   ? 48
                                                                        : is_turing ? 64
                                                                                    : 99)
                                                                           << 10);
    card.sharedMemPerMultiprocessor = (is_pascal ? 96 : is_turing ? 64 : 100) << 10;
    card.multiProcessorCount = 8;
    card.totalGlobalMem = 4ULL << 30;
    card.l2CacheSize = 1 << 20;
}

} // namespace

void check(cudaError_t status, const char *doing) {
    if (status == cudaSuccess)
        return;
    const std::string message = std::string(doing) + ": " + cudaGetErrorString(status);
    if (status == cudaErrorInvalidValue || status == cudaErrorInvalidResourceHandle)
        throw std::invalid_argument(message);
    if (status == cudaErrorMemoryAllocation)
        throw out_of_memory(message);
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
    for (const auto &[bytes, memory] : spare) {
        (void)(on_host ? cudaFreeHost(memory) : cudaFree(memory));
        held_in_limits -= limit > 0 ? bytes : 0;
    }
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
    const cudaError_t status = limit > 0 && held_in_limits + bytes > limit
                                   ? cudaErrorMemoryAllocation
                               : on_host ? cudaHostAlloc(&memory, bytes, cudaHostAllocMapped)
                                         : cudaMalloc(&memory, bytes);
    if (status == cudaErrorMemoryAllocation) {
        (void)cudaGetLastError(); /* or the next launch would report it */
        throw out_of_memory("no room for " + std::to_string(divide_up(bytes, 1 << 20)) +
                            " MiB more of " + (on_host ? "pinned" : "GPU") +
                            " memory; free some, or search for fewer or shorter references");
    }
    check(status, "taking memory");
    held_in_limits += limit > 0 ? bytes : 0;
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
    if (const char *kibibytes = getenv("PEAKTAG_SMALL_CARD")) {
        shrink(properties, kibibytes);
        device_memory.limit_to(properties.totalGlobalMem);
    }
    check(cudaSetDevice(host.device), "starting the GPU");
}

void gpu::load_kernel(const void *kernel, size_t shared_bytes) const {
    cudaFuncAttributes attributes{};
    check(cudaFuncGetAttributes(&attributes, kernel),
          "loading a kernel (was this GPU in the build's CUDA_ARCH?)");
    if (attributes.sharedSizeBytes + shared_bytes > properties.sharedMemPerBlockOptin)
        throw std::runtime_error("a kernel needs more shared memory than this GPU has");
    if (shared_bytes > 0)
        check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                   static_cast<int>(shared_bytes)),
              "giving a kernel its shared memory");
}
