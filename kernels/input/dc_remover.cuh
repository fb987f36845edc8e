/* remove_dc, as backend/ring.h defines it. The means are kept in host memory, because the core
 * needs them for its candidates' windows, and the CPU back end if the GPU fails. */
#ifndef KERNELS_INPUT_DC_REMOVER_CUH
#define KERNELS_INPUT_DC_REMOVER_CUH

#include "kernels/device/samples.cuh"
#include "kernels/input/history.cuh"

/* The effect of some samples: mean becomes mean + added - share * mean. */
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

    /* Queues out[position - shift] = sample - mean over a range, into a cf32 ring. note_means()
     * must have covered the range. Samples that are not finite stay so. */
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

    /* Queues the subtraction, and returns the ring that will hold the result. */
    sample_ring fill(cudaStream_t on, uint64_t began, position_range range) const {
        const sample_ring ring = ring_of(samples.get(), capacity, remover.channels());
        remover.subtract(on, began, range, ring);
        return ring;
    }
    sample_ring fill(cudaStream_t on, const bank_plan &plan, const search_job &job) const {
        return fill(on, job.stretch,
                    {job_first_read(&plan, &job), job.is_cfar ? job.horizon : job.end});
    }

  private:
    const dc_remover &remover;
    uint64_t capacity;
    gpu_array<float2> samples;
};

#endif
