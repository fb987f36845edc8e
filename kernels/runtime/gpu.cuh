/* An instance's GPU, and owning wrappers for CUDA's streams, events and memory. A CUDA call that
 * fails throws; calls.cuh turns that into an error code. */
#ifndef KERNELS_RUNTIME_GPU_CUH
#define KERNELS_RUNTIME_GPU_CUH

#include <cuda_runtime.h>
#include <nvtx3/nvToolsExt.h>

#include <algorithm>
#include <map>
#include <memory>
#include <mutex>
#include <stdexcept>
#include <string>
#include <vector>

#include "backend/backend.h"

/* The device is still sound after this. */
struct out_of_memory : std::runtime_error {
    using runtime_error::runtime_error;
};

/* Throws "<doing>: <CUDA's reason>" on failure: std::invalid_argument for a bad value or handle. */
void check(cudaError_t status, const char *doing);

/* Destroying fails only on a device that has died, which has been reported already. */
struct cuda_deleter {
    void operator()(cudaEvent_t event) const { (void)cudaEventDestroy(event); }
    void operator()(cudaStream_t stream) const {
        (void)cudaStreamSynchronize(stream);
        (void)cudaStreamDestroy(stream);
    }
};
using owned_stream = std::unique_ptr<CUstream_st, cuda_deleter>;
using owned_event = std::unique_ptr<CUevent_st, cuda_deleter>;

/* A stream that the default stream never waits for or holds up. */
owned_stream make_stream(bool urgent = false);
owned_event make_event(unsigned flags = 0);

inline void record(cudaEvent_t event, cudaStream_t stream) {
    check(cudaEventRecord(event, stream), "recording an event");
}

/* The event must have been recorded: CUDA would not wait for one that has not. */
inline void wait_on(cudaStream_t stream, cudaEvent_t event) {
    check(cudaStreamWaitEvent(stream, event), "waiting on an event");
}

/* Makes later work on a stream wait for what is now queued on another. */
inline void order_behind(cudaStream_t later, cudaStream_t earlier, cudaEvent_t event) {
    record(event, earlier);
    wait_on(later, event);
}

inline bool is_complete(cudaEvent_t event, const char *doing) {
    const cudaError_t status = cudaEventQuery(event);
    if (status != cudaErrorNotReady)
        check(status, doing);
    return status == cudaSuccess;
}

template <class T>
void queue_zeros(T *to, size_t count, cudaStream_t stream, const char *doing = "clearing") {
    check(cudaMemsetAsync(to, 0, count * sizeof(T), stream), doing);
}

inline void queue_copy(void *to, const void *from, size_t bytes, cudaStream_t stream,
                       const char *doing = "copying") {
    check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream), doing);
}

/* Device or mapped host memory. Freeing either synchronises the device, so what a closed bank
 * gives back is kept for the next one, until the instance closes. */
class memory_store {
  public:
    /* With `poisons`, arrays start as NaN, which exposes reads of uninitialised memory. */
    memory_store(bool on_host, bool poisons) : on_host(on_host), poisons(poisons) {}
    memory_store(const memory_store &) = delete;
    ~memory_store();

    /* For tests: all of the process's stores that are limited may hold this much together. */
    void limit_to(size_t bytes) { limit = bytes; }

    struct returner {
        memory_store *store;
        size_t bytes;
        void operator()(void *memory) const;
    };
    template <class T>
    using array = std::unique_ptr<T[], returner>;

    /* Not cleared. Adds its size to `total`. */
    template <class T>
    array<T> take(size_t count, uint64_t &total) {
        size_t bytes = count * sizeof(T);
        T *memory = static_cast<T *>(take_bytes(bytes));
        if (poisons)
            poison(memory, bytes);
        total += bytes;
        return array<T>(memory, {this, bytes});
    }

  private:
    void *take_bytes(size_t &bytes);
    void poison(void *memory, size_t bytes) const;

    bool on_host, poisons;
    size_t limit = 0;
    std::mutex lock;
    std::multimap<size_t, void *> spare;
};

template <class T>
using gpu_array = memory_store::array<T>;

/* Owns arrays that last as long as it does, so that kernels' arguments can hold plain pointers. */
class array_pool {
  public:
    /* take() adds to `total`, and nothing else touches it. */
    array_pool(memory_store &store, uint64_t &total) : store(store), total(total) {}

    template <class T>
    T *take(size_t count) {
        owned.push_back(store.take<char>(count * sizeof(T), total));
        return reinterpret_cast<T *>(owned.back().get());
    }

  private:
    memory_store &store;
    uint64_t &total;
    std::vector<gpu_array<char>> owned;
};

class gpu {
  public:
    explicit gpu(const backend_host &host);

    const backend_host &host;
    cudaDeviceProp properties{};
    memory_store device_memory{false, host.debug}, mapped_memory{true, host.debug};

    /* Queues one named step of the search. Profilers show the name, and so does an error. */
    template <class Work>
    void step(const char *name, cudaStream_t stream, Work work) const {
        const profiler_range range(name);
        work();
        check(cudaGetLastError(), name);
        if (host.debug)
            check(cudaStreamSynchronize(stream), name);
    }

    struct launch_shape {
        dim3 blocks, threads;
        size_t shared_bytes = 0;
    };

    template <class... Parameters, class... Arguments>
    void launch(const char *name, void (*kernel)(Parameters...), launch_shape shape,
                cudaStream_t stream, const Arguments &...arguments) const {
        step(name, stream, [&] {
            kernel<<<shape.blocks, shape.threads, shape.shared_bytes, stream>>>(arguments...);
        });
    }

    double attribute(cudaDeviceAttr which) const {
        int value = 0;
        check(cudaDeviceGetAttribute(&value, which, host.device), "reading the GPU's properties");
        return std::max(value, 1);
    }

    /* The shared memory that a block can have, beside the little that kernels declare. */
    size_t most_shared() const { return properties.sharedMemPerBlockOptin - 2048; }
    bool holds_shared(size_t bytes) const { return bytes <= most_shared(); }

    /* All banks' slots together are about so many jobs of full size. With many banks each has fewer
     * slots, as the others keep the GPU busy, and with still more their jobs shrink. */
    uint64_t full_jobs() const {
        return std::clamp<uint64_t>(properties.totalGlobalMem >> 29, 16, 32);
    }
    uint32_t bank_slots() const {
        return std::clamp<uint64_t>(full_jobs() / std::max(host.banks, 1U), 1, BACKEND_MAX_SLOTS);
    }
    uint64_t job_share(uint64_t samples) const {
        return samples * full_jobs() / max_u64(full_jobs(), host.banks);
    }

    /* Loads a kernel now, as its first launch would otherwise stall the stream to do so. */
    template <class Kernel>
    void load(Kernel *kernel, size_t shared_bytes = 0) const {
        load_kernel(reinterpret_cast<const void *>(kernel), shared_bytes);
    }

  private:
    struct profiler_range {
        explicit profiler_range(const char *name) { nvtxRangePushA(name); }
        profiler_range(const profiler_range &) = delete;
        ~profiler_range() { nvtxRangePop(); }
    };

    void load_kernel(const void *kernel, size_t shared_bytes) const;
};

inline unsigned blocks_for(uint64_t items, unsigned threads) {
    return static_cast<unsigned>(divide_up(items, threads));
}

#endif
