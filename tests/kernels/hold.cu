#include <cuda_runtime.h>

#include "tests/kernels/hold.h"

namespace {

__global__ void wait_for(volatile int *flags) {
    flags[1] = 1;
    while (flags[0] == 0)
        __nanosleep(100000);
}

volatile int *flags;
cudaStream_t stream;

} // namespace

bool gpu_hold(bool whole_device) {
    cudaDeviceProp properties{};
    if (cudaGetDeviceProperties(&properties, 0) != cudaSuccess ||
        cudaHostAlloc(const_cast<int **>(&flags), 2 * sizeof(int), cudaHostAllocMapped) !=
            cudaSuccess)
        return false;
    flags[0] = flags[1] = 0;
    if (whole_device && cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking) != cudaSuccess)
        return false;
    const int threads = properties.multiProcessorCount * properties.maxThreadsPerMultiProcessor;
    wait_for<<<whole_device ? threads / 512 : 1, 512, 0, stream>>>(flags);
    if (cudaGetLastError() != cudaSuccess)
        return false;
    while (flags[1] == 0)
        continue;
    return true;
}

bool gpu_release() {
    const bool still_held = cudaStreamQuery(stream) == cudaErrorNotReady;
    flags[0] = 1;
    return cudaStreamSynchronize(stream) == cudaSuccess && still_held;
}

namespace {
__global__ void trap() {
    __trap();
}
} // namespace

bool gpu_kill() {
    trap<<<1, 1>>>();
    return cudaDeviceSynchronize() != cudaSuccess;
}
