/* Weighs a job's samples, as rules/weighing.h defines it, and sends the host those under its hits.
 * Each job slot has one. It keeps nothing from one job to the next. */
#ifndef KERNELS_MEASURE_WEIGHER_CUH
#define KERNELS_MEASURE_WEIGHER_CUH

#include "kernels/measure/weighed_job.cuh"

class gpu_weigher {
  public:
    gpu_weigher(gpu &device, const bank_plan &plan, weighing_room room, bank_shape &shape);

    /* Queues the weighing of view.ring. */
    const weighed_arrays &run(cudaStream_t stream, const job_view &view,
                              const job_extent &extent) const;
    /* Queues the copy of the blocks that the report has marked. */
    void send_excerpts(cudaStream_t stream, const job_view &view, const job_extent &extent) const;
    void show_excerpts(search_result &result) const;

  private:
    const gpu &device;
    fft_memory for_periodograms, for_filters;
    gpu_array<float> periodograms, scales, responses, gains, folded, sent_gains;
    gpu_array<float2> samples, sent_samples;
    gpu_array<bool> flags, sent_flags;
    weighed_arrays made{}, sent{};
};

#endif
