/* Takes spectral lines out of a live reference's samples on the GPU, as rules/lines.h defines. */
#ifndef KERNELS_CROSS_NOTCH_FILTER_CUH
#define KERNELS_CROSS_NOTCH_FILTER_CUH

#include "backend/cross.h"
#include "kernels/runtime/batched_fft.cuh"
#include "rules/lines.h"

class notch_filter {
  public:
    /* For blocks of `length`, and up to `most` samples. */
    notch_filter(gpu &device, uint32_t length, size_t most, cudaStream_t stream,
                 cross_shape &taken);

    /* Queues the search for lines. A residual has its own, and those of the last block. */
    void measure(float2 *given, uint32_t count, bool is_block);
    /* Once that has run: false if apply() would change nothing. */
    bool is_needed() const { return all.count >= all.size && (is_seen[0] || is_seen[own]); }
    /* Queues the notching of those samples, in place. */
    void apply();

  private:
    void transform(uint32_t count, bool is_measured);

    gpu &device;
    cudaStream_t stream;
    float2 *samples = nullptr;
    line_frames all;
    uint32_t own = 0; /* 0 for the block, and 1 for a residual */
    uint32_t most_frames;
    batched_fft fft;

    array_pool on_device, on_host;
    float2 *frames = on_device.take<float2>(size_t{most_frames} * all.size);
    line_levels levels = {all.size, on_device.take<float>(all.size),
                          on_device.take<float>(all.size), on_device.take<float>(all.size)};
    uint32_t *counts = on_device.take<uint32_t>(LINE_LEVELS);
    float *gains = on_device.take<float>(size_t{2} * all.size); /* [own][bin] */
    bool *has_lines = on_device.take<bool>(2);                  /* [own]: any is notched */
    bool *is_seen = on_host.take<bool>(2);                      /* [own]: any is found */
};

#endif
