/* The screen on the GPU, as seam/screen.h defines it: in half precision, on the tensor cores. It
 * comes between a method's forward transforms and its correlations. */
#ifndef KERNELS_SCREEN_SCREEN_CUH
#define KERNELS_SCREEN_SCREEN_CUH
#include <vector>

#include "kernels/runtime/gpu.cuh"
#include "kernels/screen/arrays.cuh"

/* The transforms that a method makes. */
struct screened_segments {
    uint32_t size, hop, stride;
};

class gpu_screen {
  public:
    /* Whether this card has the instructions, and this build the code for them. */
    static bool runs_here(const gpu &device);
    /* The work for each point of a line, beside measuring it on the chip; or infinity. */
    static double cost(const bank_plan &plan, screened_segments of);

    /* The bank's limits and slots are set. The references are the method's,
     * [reference][class][size], once `stream` has made them. Each of `count` workspaces serves one
     * job at a time. */
    gpu_screen(gpu &device, const bank_plan &plan, screened_segments of, const float2 *references,
               cudaStream_t stream, uint32_t count, bool in_sheaves, bank_shape &shape);

    /* To be asked of every job, as one that it does not take leaves its keys behind. */
    bool takes(uint32_t workspace, const job_view &view);
    /* Queues the screening of a job whose planes are chosen, in an array of so many keys, and fills
     * in view.kept. */
    void run(uint32_t workspace, cudaStream_t stream, job_view &view,
             const segment_arrays &segments, size_t keys);

  private:
    struct job_arrays {
        gpu_array<quad> input, look_weights, limits;
        gpu_array<segment_gauge> gauges;
        gpu_array<float> weights;
        gpu_array<uint32_t> lines, count, masks;
        gpu_array<bool> marks;
        bool is_clear = false;
    };

    const gpu &device;
    screen_arrays common{};
    size_t tiles, masks = 0;
    void (*kernel)(job_view, screen_arrays, uint32_t, uint32_t);
    gpu_array<half_fft_tables> tables;
    gpu_array<quad> packed;
    gpu_array<float> doubts;
    std::vector<job_arrays> workspaces;
};

#endif
