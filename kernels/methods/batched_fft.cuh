/* cuFFT, for any number of forward transforms of one size, in place. */
#ifndef KERNELS_METHODS_BATCHED_FFT_CUH
#define KERNELS_METHODS_BATCHED_FFT_CUH

#include <cufft.h>

#include <vector>

#include "kernels/methods/method.cuh"

class batched_fft {
  public:
    /* Plans batches of 1, 2, 4 ... `largest` transforms. They share one work area, so they all run
     * on the one stream. */
    batched_fft(const method_setup &setup, uint32_t size, uint32_t largest, cudaStream_t stream);

    void run(float2 *data, size_t count) const;

  private:
    struct owned_plan {
        cufftHandle handle = 0;
        owned_plan();
        owned_plan(const owned_plan &) = delete;
        ~owned_plan();
    };

    const gpu &device;
    uint32_t size;
    cudaStream_t stream;
    gpu_array<char> work_area;
    std::vector<owned_plan> plans;
};

#endif
