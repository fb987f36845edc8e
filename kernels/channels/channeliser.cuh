/* backend/channels.h on the GPU. Its jobs run in turn on one stream, and share their arrays. */
#ifndef KERNELS_CHANNELS_CHANNELISER_CUH
#define KERNELS_CHANNELS_CHANNELISER_CUH

#include <optional>

#include "kernels/channels/word_matcher.cuh"
#include "kernels/input/searched_input.cuh"
#include "kernels/runtime/batched_fft.cuh"

class gpu_channeliser {
  public:
    gpu_channeliser(gpu &device, const channeliser_plan &plan, channeliser_shape &shape);

    /* Sub-bands go into the other instance's history, which is null for words. */
    void start(searched_input &input, uint32_t slot, const channeliser_job &job,
               device_history *into);
    /* Returns PEAKTAG_OK or BACKEND_BUSY. */
    int collect(uint32_t slot, channeliser_result &result) const;

  private:
    sample_ring prepare(searched_input &input, const channeliser_job &job, number_range read);

    gpu &device;
    const channeliser_plan &plan;
    const uint32_t most_blocks, at_once; /* in a job, and in the spectra */
    array_pool arrays;
    float2 *spectra; /* [block][channel][POINTS * D] */
    double *centres;
    float *response;
    gpu_array<unsigned long long> non_finite; /* [slot], mapped */
    std::optional<dc_scratch> less_dc;
    uint64_t dc_bytes = 0;
    std::optional<word_matcher> words;
    owned_event finished[CHANNELISER_SLOTS];
    std::unique_ptr<batched_fft> forward;
    owned_stream stream = make_stream(true); /* last, so that it is waited for first */
};

#endif
