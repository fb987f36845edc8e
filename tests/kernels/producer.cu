#include <cuda_runtime.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>

#include "backend/ring.h"
#include "tests/kernels/producer.h"

namespace {

constexpr size_t BUFFER_BYTES = 4 << 20, SOURCES = 16;

void require(cudaError_t status) {
    if (status != cudaSuccess) {
        (void)fprintf(stderr, "the producer failed: %s\n", cudaGetErrorString(status));
        abort();
    }
}

__global__ void dawdle(const volatile int *held) {
    do
        __nanosleep(20000);
    while (*held);
}

struct producer {
    cudaStream_t stream = nullptr;
    cudaEvent_t ready = nullptr, released = nullptr;
    void *buffer = nullptr;
    char *sources = nullptr; /* pinned */
    int *held = nullptr;
    size_t pushes = 0;

    producer() {
        require(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
        require(cudaEventCreate(&ready));
        require(cudaEventCreate(&released));
        require(cudaMalloc(&buffer, BUFFER_BYTES));
        require(cudaHostAlloc(&sources, SOURCES * BUFFER_BYTES, 0));
        require(cudaHostAlloc(&held, sizeof *held, cudaHostAllocMapped));
        *held = 0;
        dawdle<<<1, 1, 0, stream>>>(held); /* loading a kernel waits for those that run */
        require(cudaMemsetAsync(buffer, 0, 1, stream));
        require(cudaStreamSynchronize(stream));
    }
};

producer &the_producer() {
    static producer only;
    return only;
}

} // namespace

int producer_push(peaktag *instance, const void *samples, size_t count, size_t *taken) {
    producer &own = the_producer();
    peaktag_info info = {};
    info.size = sizeof info;
    peaktag_get_info(instance, &info);
    count = min_u64(count, BUFFER_BYTES / info.sample_bytes);
    const size_t bytes = count * info.sample_bytes, number = own.pushes++;
    if (number % SOURCES == 0)
        require(cudaStreamSynchronize(own.stream));
    char *source = own.sources + number % SOURCES * BUFFER_BYTES;
    memcpy(source, samples, bytes);
    dawdle<<<1, 1, 0, own.stream>>>(own.held);
    require(cudaMemcpyAsync(own.buffer, source, bytes, cudaMemcpyHostToDevice, own.stream));

    peaktag_cuda_input input = {sizeof input, own.buffer, count, own.stream, nullptr, nullptr};
    if (number % 2) {
        require(cudaEventRecord(own.ready, own.stream));
        input = {sizeof input, own.buffer, count, nullptr, own.ready, own.released};
    }
    const int code = peaktag_cuda_push(instance, &input, taken);
    if (code == PEAKTAG_OK && input.released)
        require(cudaStreamWaitEvent(own.stream, own.released));
    require(cudaMemsetAsync(own.buffer, 0x55, bytes, own.stream));
    return code;
}

void producer_hold(bool held) {
    __atomic_store_n(the_producer().held, held, __ATOMIC_SEQ_CST);
}

bool producer_is_released() {
    return cudaEventQuery(the_producer().released) == cudaSuccess;
}

void *device_allocate(size_t bytes) {
    void *memory = nullptr;
    require(cudaMalloc(&memory, bytes));
    return memory;
}

bool device_equals(const void *on_device, const void *on_host, size_t bytes) {
    std::vector<char> copy(bytes);
    require(cudaMemcpy(copy.data(), on_device, bytes, cudaMemcpyDeviceToHost));
    return memcmp(copy.data(), on_host, bytes) == 0;
}
