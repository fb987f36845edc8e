/* One of the user's stages, on its stream.
 *
 * CUDA reports a fault late, and on every stream. So a flag in mapped memory is set before each
 * block and cleared after it, to show which stage was running. */
#ifndef KERNELS_RUNTIME_STAGE_CUH
#define KERNELS_RUNTIME_STAGE_CUH

#include <deque>

#include "kernels/runtime/gpu.cuh"

class gpu_stage {
  public:
    gpu_stage(gpu &device, const user_stage &given);
    gpu_stage(const gpu_stage &) = delete;
    ~gpu_stage();

    const user_stage &given;

    cudaStream_t stream() const { return in_use; }
    /* Has the stage queue its work. */
    void run(peaktag_block block);

    bool is_busy() const { return __atomic_load_n(busy.get(), __ATOMIC_RELAXED) != 0; }
    bool has_refused() const { return refused; }

  private:
    void require(const char *cause);

    const gpu &device;
    gpu_array<uint32_t> busy;
    owned_stream own = make_stream(true);
    cudaStream_t in_use = own.get();
    bool refused = false;
};

using gpu_stages = std::deque<gpu_stage>;

#endif
