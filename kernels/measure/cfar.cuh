/* Sets the bar of every step of a weighed job, as rules/cfar.h defines it. Each job slot has one.
 */
#ifndef KERNELS_MEASURE_CFAR_CUH
#define KERNELS_MEASURE_CFAR_CUH

#include "kernels/measure/whitened_job.cuh"

class gpu_cfar {
  public:
    gpu_cfar(gpu &device, const bank_plan &plan, whitening_room room, bank_shape &shape);

    /* Queues that, and says where the report will find them. */
    job_thresholds run(cudaStream_t stream, const job_view &view, const job_extent &extent,
                       const whitened_arrays &whitened) const;

  private:
    const gpu &device;
    fft_memory for_snapshots;
    gpu_array<float> powers;
    gpu_array<block_band> bands;
    gpu_array<step_threshold> thresholds;
};

#endif
