/* Takes a bank's jobs through the stages on scores, between a method and the report.
 *
 *     keys -> unpack -> buffer 0 -> stage 0 -> buffer 1 -> ... -> repack -> keys
 *
 * Each slot has its own buffers, so a stage works on one job while the next is being scored. */
#ifndef KERNELS_METHODS_SCORE_STAGES_CUH
#define KERNELS_METHODS_SCORE_STAGES_CUH

#include "kernels/methods/method.cuh"
#include "kernels/runtime/stage.cuh"

class score_stages {
  public:
    score_stages(const method_setup &setup, gpu_stages &stages);

    /* Later work on the job's stream sees what the last stage left. */
    void run(uint32_t slot, cudaStream_t stream, const job_view &view);

  private:
    const gpu &device;
    gpu_stages &stages;
    size_t size;             /* of a buffer */
    gpu_array<float> scores; /* [slot][buffer][row][run][lag] */
    owned_event step_done = make_event();
};

#endif
