/* cuFFT, for any number of forward transforms of one size, in place. */
#ifndef KERNELS_RUNTIME_BATCHED_FFT_CUH
#define KERNELS_RUNTIME_BATCHED_FFT_CUH

#include <cufft.h>

#include "kernels/runtime/gpu.cuh"

class batched_fft {
  public:
    /* Plans batches of those counts, in falling order. They share one work area, whose size is
     * added to `device_bytes`, so they all run on the one stream. */
    batched_fft(gpu &device, uint32_t size, std::vector<uint32_t> planned, cudaStream_t stream,
                uint64_t &device_bytes);

    /* The powers of two up to the largest, which make up any count. */
    static std::vector<uint32_t> halving(uint32_t largest);

    /* The count must be a sum of those that were planned. */
    void run(float2 *data, size_t count) const;

  private:
    struct owned_plan {
        cufftHandle handle = 0;
        owned_plan();
        owned_plan(const owned_plan &) = delete;
        ~owned_plan() { (void)cufftDestroy(handle); }
    };

    const gpu &device;
    uint32_t size;
    cudaStream_t stream;
    gpu_array<char> work_area;
    std::vector<uint32_t> counts;
    std::vector<owned_plan> plans;
};

#endif
