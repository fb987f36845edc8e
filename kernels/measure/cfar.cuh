/* Measures a job's noise, and sets its steps' CFAR thresholds as rules/cfar.h defines them. */
#ifndef KERNELS_MEASURE_CFAR_CUH
#define KERNELS_MEASURE_CFAR_CUH

#include "kernels/measure/whitened_job.cuh"

/* One for each job slot. */
class gpu_cfar {
  public:
    gpu_cfar(gpu &device, const bank_plan &plan, whitening_room room, bank_shape &shape);

    /* Queues the measurements, and fills in view.thresholds. */
    void measure(cudaStream_t stream, job_view &view, const job_extent &extent,
                 const whitened_arrays &whitened) const;

  private:
    const gpu &device;
    fft_memory for_snapshots;
    array_pool pool;
    float *powers;
    block_band *bands;
    step_threshold *thresholds;
};

/* These queue the thresholds of all steps, or of the kept row FFTs, which have `hop` lags each. */
void set_all_thresholds(const gpu &device, cudaStream_t stream, job_view &view);
void set_kept_thresholds(const gpu &device, cudaStream_t stream, job_view &view, uint32_t hop);

#endif
