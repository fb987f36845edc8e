/* Sets the CFAR threshold of every step of a job, as rules/cfar.h defines it. One per job slot. */
#ifndef KERNELS_MEASURE_CFAR_CUH
#define KERNELS_MEASURE_CFAR_CUH

#include "kernels/measure/whitened_job.cuh"

class gpu_cfar {
  public:
    gpu_cfar(gpu &device, const bank_plan &plan, whitening_room room, bank_shape &shape);

    /* Queues the kernels, and returns where the thresholds will be. */
    job_thresholds run(cudaStream_t stream, const job_view &view, const job_extent &extent,
                       const whitened_arrays &whitened) const;

  private:
    const gpu &device;
    fft_memory for_snapshots;
    array_pool pool;
    float *powers;
    block_band *bands;
    step_threshold *thresholds;
};

#endif
