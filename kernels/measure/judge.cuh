/* Sets the bar of every step of a weighed job, as rules/bar.h defines it. Each job slot has one. */
#ifndef KERNELS_MEASURE_JUDGE_CUH
#define KERNELS_MEASURE_JUDGE_CUH

#include "kernels/measure/weighed_job.cuh"

class gpu_judge {
  public:
    gpu_judge(gpu &device, const bank_plan &plan, weighing_room room, bank_shape &shape);

    /* Queues that, and says where the report will find them. */
    job_bars run(cudaStream_t stream, const job_view &view, const job_extent &extent,
                 const weighed_arrays &weighed) const;

  private:
    const gpu &device;
    fft_memory for_snapshots;
    gpu_array<float> powers;
    gpu_array<block_band> bands;
    gpu_array<step_bar> bars;
};

#endif
