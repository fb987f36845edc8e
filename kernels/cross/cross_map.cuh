/* A live reference's map on the GPU, as backend/cross.h defines it, on cuFFT. Both channels are
 * read from the history, and the map stays on the device. */
#ifndef KERNELS_CROSS_CROSS_MAP_CUH
#define KERNELS_CROSS_CROSS_MAP_CUH

#include "kernels/cross/notch_filter.cuh"
#include "kernels/input/searched_input.cuh"

class cross_map {
  public:
    cross_map(gpu &device, const cross_plan &plan, cross_shape &shape);
    cross_map(const cross_map &) = delete;
    ~cross_map();

    void scan(searched_input &input, const cross_job &job);
    void peek(const map_area *wanted, uint32_t count);
    /* Returns BACKEND_BUSY while a scan or a peek is running. */
    int collect(cross_result &result);

  private:
    sample_ring prepare(searched_input &input, const cross_job &job);
    void make_residual(const sample_ring &ring, const cross_job &job);
    void make_map(const cross_job &job);
    void finish_scan();

    gpu &device;
    const cross_plan &plan;
    cross_shape taken{};
    cross_job scanned{};
    bool is_notching = false; /* as the last scan needed; if this one then does, it is done again */
    owned_stream stream = make_stream();
    owned_event finished = make_event();
    batched_fft of_segments, of_batches, across;
    notch_filter notch{device, plan.length, cross_span(&plan), stream.get(), taken};

    array_pool on_device{device.device_memory, taken.device_bytes};
    float2 *block = on_device.take<float2>(plan.length);
    float2 *residual = on_device.take<float2>(cross_span(&plan));
    float2 *work =
        on_device.take<float2>(2 * max_u64(size_t{cross_segments(&plan)} * plan.filter_size,
                                           size_t{plan.batches} * plan.size));
    float2 *responses = on_device.take<float2>(size_t{plan.most_filters} * plan.filter_size);
    float2 *map = on_device.take<float2>(size_t{plan.lags} * plan.bins);
    float *sums = on_device.take<float>(plan.bins);
    gpu_array<float2> less_dc; /* with remove_dc: the samples less their mean */
    position_range less_dc_range{};

    array_pool on_host{device.mapped_memory, taken.host_bytes};
    float2 *given_responses = on_host.take<float2>(size_t{plan.most_filters} * plan.filter_size);
    lag_summary *lags = on_host.take<lag_summary>(plan.lags);
    float *bin_sums = on_host.take<float>(plan.bins);
    batch_energy *energies = on_host.take<batch_energy>(plan.batches);
    float2 *ends = on_host.take<float2>(size_t{2} * plan.ends + 1);
    unsigned long long *non_finite = on_host.take<unsigned long long>(1);
    map_area *areas = on_host.take<map_area>(MOST_AREAS);
    gpu_array<float2> cells;
    size_t cell_room = 0;
};

#endif
