/* Blanks and whitens a job's samples (rules/blanking.h, rules/whitening.h), and sends the host the
 * blocks that candidates' windows overlap. One per job slot; a job in the same blocks as the last
 * one reuses their filters. */
#ifndef KERNELS_MEASURE_WHITENER_CUH
#define KERNELS_MEASURE_WHITENER_CUH

#include <deque>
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

    /* Adds that copy to a finished job's result. It lends the arrays if they are worth it, so that
     * the core need not copy the blocks, nor the confirmer send them back. */
    void show(const bank_plan &plan, const search_job &job, search_result &result);

  private:
    /* The samples and the gains, on the device and as they are sent. */
    struct lendable {
        gpu_array<float2> samples, sent_samples;
        gpu_array<float> gains, sent_gains;
        uint64_t end = 0; /* the position after its samples */
    };

    lendable take_lendable(uint64_t &device_bytes, uint64_t &host_bytes) const;
    void use(lendable arrays);

    /* All that a job's filters depend on: its origin and begin, its blocks and its periodograms. */
    using filter_source = std::tuple<uint64_t, uint64_t, int64_t, int64_t, int64_t, int64_t>;

    gpu &device;
    const uint64_t capacity;
    const uint32_t channels;
    const size_t places, bins;
    fft_memory for_periodograms, for_filters;
    array_pool pool, mapped;
    float *periodograms, *scales, *backgrounds, *responses;
    bool *attenuates;
    whitened_arrays made{}, sent{};
    lendable in_use;
    std::deque<lendable> lent;
    filter_source last_source;
};

#endif
