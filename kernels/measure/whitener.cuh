/* Blanks and whitens a job's samples (rules/blanking.h, rules/whitening.h), and sends the host the
 * blocks that candidates' windows overlap. One per job slot; a job in the same blocks as the last
 * one reuses their filters. */
#ifndef KERNELS_MEASURE_WHITENER_CUH
#define KERNELS_MEASURE_WHITENER_CUH

#include <tuple>

#include "kernels/measure/whitened_job.cuh"

class gpu_whitener {
  public:
    gpu_whitener(gpu &device, const bank_plan &plan, whitening_room room, bank_shape &shape);

    /* Queues the whitening of view.ring. */
    const whitened_arrays &run(cudaStream_t stream, const job_view &view, const job_extent &extent);
    /* Queues the copy of the blocks that the report has marked. */
    void send_whitened_blocks(cudaStream_t stream, const job_view &view,
                              const job_extent &extent) const;

    whitened_arrays sent{}; /* that copy, in host memory */

  private:
    /* All that a job's filters depend on: its origin and begin, its blocks and its periodograms. */
    using filter_source = std::tuple<uint64_t, uint64_t, int64_t, int64_t, int64_t, int64_t>;

    const gpu &device;
    fft_memory for_periodograms, for_filters;
    array_pool pool, mapped;
    float *periodograms, *scales, *backgrounds, *responses;
    bool *attenuates;
    whitened_arrays made{};
    filter_source last_source;
};

#endif
