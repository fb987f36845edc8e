/* remove_dc, as backend/ring.h defines it. The means lie in the host's memory, where the core
 * follows them on for the windows of its peaks, and where the CPU finds them if the GPU fails. */
#ifndef KERNELS_INPUT_DC_REMOVER_CUH
#define KERNELS_INPUT_DC_REMOVER_CUH

#include "kernels/device/samples.cuh"
#include "kernels/input/history.cuh"

/* What some samples do to the mean: it becomes mean + added - share * mean. */
struct mean_change {
    float share;
    float2 added;
};

class dc_remover {
  public:
    /* `input` is as kernels address it. */
    dc_remover(gpu &device, const ring_pair &rings, const sample_ring &input,
               uint64_t &device_bytes);

    /* Queues the means at a feed's checkpoints. Every feed goes to the same stream. */
    void note_means(cudaStream_t on, const stage_feed &feed) const;

    /* Queues the samples of a range, less their mean, into a cf32 ring at their positions less
     * `shift`. The means must have been noted. Those that are not finite stay so. */
    void subtract(cudaStream_t on, uint64_t began, position_range range, const sample_ring &out,
                  uint64_t shift = 0) const;

    uint32_t channels() const { return input.channels; }

  private:
    const gpu &device;
    pinned_ring means;
    sample_ring input;
    uint64_t memory;
    gpu_array<mean_change> changes;
};

/* Room for one job's samples, less their mean. */
class dc_scratch {
  public:
    dc_scratch(gpu &device, const dc_remover &remover, size_t count, uint64_t &device_bytes)
        : remover(remover), capacity(power_of_two_from(count)),
          samples(device.device_memory.take<float2>(capacity * remover.channels(), device_bytes)) {}

    /* Queues them, and says where they will be. */
    sample_ring fill(cudaStream_t on, const bank_plan &plan, const search_job &job) const {
        const sample_ring ring = ring_of(samples.get(), capacity, remover.channels());
        const uint64_t end = job.is_cfar ? job.horizon : job.end;
        remover.subtract(on, job.stretch, {job_first_read(&plan, &job), end}, ring);
        return ring;
    }

  private:
    const dc_remover &remover;
    uint64_t capacity;
    gpu_array<float2> samples;
};

#endif
