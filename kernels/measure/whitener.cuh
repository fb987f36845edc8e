/* Blanks and whitens a job's samples (rules/blanking.h, rules/whitening.h), and sends the host the
 * blocks that candidates' windows overlap. One per job slot; it keeps no state between jobs. */
#ifndef KERNELS_MEASURE_WHITENER_CUH
#define KERNELS_MEASURE_WHITENER_CUH

#include "kernels/measure/whitened_job.cuh"

class gpu_whitener {
  public:
    gpu_whitener(gpu &device, const bank_plan &plan, whitening_room room, bank_shape &shape);

    /* Queues the whitening of view.ring. */
    const whitened_arrays &run(cudaStream_t stream, const job_view &view,
                               const job_extent &extent) const;
    /* Queues the copy of the blocks that the report has marked. */
    void send_whitened_blocks(cudaStream_t stream, const job_view &view,
                              const job_extent &extent) const;

    whitened_arrays sent{}; /* that copy, in host memory */

  private:
    const gpu &device;
    fft_memory for_periodograms, for_filters;
    array_pool pool, mapped;
    float *periodograms, *scales, *backgrounds, *responses;
    whitened_arrays made{};
};

#endif
