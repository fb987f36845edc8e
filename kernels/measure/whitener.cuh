/* Weighs a job's samples, as rules/whitening.h defines it, and sends the host those under its hits.
 * Each job slot has one. It keeps nothing from one job to the next. */
#ifndef KERNELS_MEASURE_WHITENER_CUH
#define KERNELS_MEASURE_WHITENER_CUH

#include "kernels/measure/whitened_job.cuh"

class gpu_whitener {
  public:
    gpu_whitener(gpu &device, const bank_plan &plan, whitening_room room, bank_shape &shape);

    /* Queues the weighing of view.ring. */
    const whitened_arrays &run(cudaStream_t stream, const job_view &view,
                               const job_extent &extent) const;
    /* Queues the copy of the blocks that the report has marked. */
    void send_whitened_blocks(cudaStream_t stream, const job_view &view,
                              const job_extent &extent) const;
    void show_whitened_blocks(search_result &result) const;

  private:
    const gpu &device;
    fft_memory for_periodograms, for_filters;
    gpu_array<float> periodograms, scales, responses, gains, folded, sent_gains;
    gpu_array<float2> samples, sent_samples;
    gpu_array<bool> flags, sent_flags;
    whitened_arrays made{}, sent{};
};

#endif
