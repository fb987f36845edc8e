/* rules/soft_symbols.h on the GPU. Only the samples about the lags that it marks cross the bus. */
#ifndef KERNELS_CHANNELS_WORD_MATCHER_CUH
#define KERNELS_CHANNELS_WORD_MATCHER_CUH

#include "kernels/runtime/gpu.cuh"

class word_matcher {
  public:
    /* It queues the templates' upload on the stream. */
    word_matcher(gpu &device, const channeliser_plan &cut, channeliser_shape &shape,
                 cudaStream_t stream);

    void run(cudaStream_t stream, uint32_t slot, const channeliser_job &job) const;
    void show(uint32_t slot, channeliser_result &result) const;

    /* Every array is [row][apart], from `history` before a job's first lag. */
    const size_t apart;
    float2 *samples = nullptr; /* for the channeliser to fill */

  private:
    const gpu &device;
    const match_plan &plan;
    const uint32_t rows;
    array_pool arrays, mapped;
    word_template *templates = nullptr;
    float *demodulated = nullptr, *means = nullptr, *decisions = nullptr;
    uint8_t *marks = nullptr;
    struct {
        uint8_t *marks;
        float2 *samples;
    } sent[CHANNELISER_SLOTS]{};
};

#endif
