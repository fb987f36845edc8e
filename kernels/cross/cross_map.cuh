/* A live reference's map on the GPU, as backend/cross.h defines it, on cuFFT. Both channels are
 * read from the history, and the map stays on the device. */
#ifndef KERNELS_CROSS_CROSS_MAP_CUH
#define KERNELS_CROSS_CROSS_MAP_CUH

#include "kernels/input/searched_input.cuh"
#include "kernels/runtime/batched_fft.cuh"

class cross_map {
  public:
    cross_map(gpu &device, const cross_plan &plan, cross_shape &shape);
    cross_map(const cross_map &) = delete;
    ~cross_map();

    void scan(searched_input &input, const cross_job &job);
    void peek(const map_area *wanted, uint32_t count);
    /* Returns false while either is running. */
    bool collect(cross_result &result) const;

  private:
    sample_ring prepare(searched_input &input, const cross_job &job);
    void make_residual(const sample_ring &ring, const cross_job &job);
    void make_map(const sample_ring &ring, const cross_job &job);

    gpu &device;
    const cross_plan &plan;
    cross_shape taken{};
    owned_stream stream = make_stream();
    owned_event finished = make_event();
    batched_fft of_segments, of_batches, across;

    gpu_array<float2> residual, work, responses, map;
    gpu_array<float> sums;
    gpu_array<unsigned long long> counted;

    /* With remove_dc: the samples less their mean. */
    gpu_array<float2> less_dc;
    position_range less_dc_range{};

    /* On the host. */
    gpu_array<float2> given_responses, cells;
    gpu_array<lag_summary> lags;
    gpu_array<float> bin_sums;
    gpu_array<batch_energy> energies;
    gpu_array<unsigned long long> non_finite;
    gpu_array<map_area> areas;
    size_t cell_room = 0;
};

#endif
