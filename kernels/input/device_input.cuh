/* Copies samples pushed from device memory into a ring there, and out again when they are pulled.
 * Calls run on the application's threads, because cudaStreamPerThread differs on each. */
#ifndef KERNELS_INPUT_DEVICE_INPUT_CUH
#define KERNELS_INPUT_DEVICE_INPUT_CUH

#include "kernels/runtime/gpu.cuh"

class device_input {
  public:
    /* Work queued on `reader` after a push finds its samples in the ring. */
    device_input(const sample_ring &ring, cudaStream_t reader) : ring(ring), reader(reader) {}

    void push(uint64_t position, const peaktag_cuda_input &input);
    void copy_out(uint64_t position, size_t count, void *to);

  private:
    sample_ring ring;
    cudaStream_t reader;
    owned_stream output_stream = make_stream();
    owned_event pushed = make_event();
};

#endif
