/* The pipeline from the input to the history. Its steps each have a stream:
 *
 *     convert -> buffer 0 -> stage 0 -> buffer 1 -> stage 1 -> buffer 2 -> store
 *
 * A buffer has DEPTH slots, each laid out as [its reader's history][one feed], so a step may be
 * several feeds ahead of the next. Events order the steps, and the CPU waits for none. */
#ifndef KERNELS_INPUT_SAMPLE_STAGES_CUH
#define KERNELS_INPUT_SAMPLE_STAGES_CUH

#include <array>
#include <vector>

#include "kernels/input/dc_remover.cuh"
#include "kernels/runtime/stage.cuh"

class sample_stages {
  public:
    /* `input` is as kernels address it. */
    sample_stages(gpu &device, gpu_stages &stages, const sample_ring &input,
                  uint64_t &device_bytes);

    /* The stream that reads the input. */
    cudaStream_t stream() const { return entry.get(); }

    /* `dc` may be null. */
    void feed(device_history &history, const dc_remover *dc, const stage_feed &next);

  private:
    static constexpr uint64_t DEPTH = 4;

    struct buffer {
        gpu_array<float2> values;
        size_t history, slot; /* in values */

        float2 *of_feed(uint64_t number) const {
            return values.get() + number % DEPTH * slot + history;
        }
    };

    template <class Work>
    void take_step(size_t step, cudaStream_t on, Work work);
    void run_stage(uint32_t number, const stage_feed &next);

    const gpu &device;
    gpu_stages &stages;
    sample_ring input;
    std::vector<buffer> buffers;
    std::vector<std::array<owned_event, DEPTH>> done; /* [step][feed % DEPTH] */
    owned_stream entry = make_stream(true);
    uint64_t feeds = 0;
    size_t last_values = 0; /* in the feed before */
};

#endif
