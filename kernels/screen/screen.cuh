/* The screen for lines of up to 16,384 points: in half precision, on the tensor cores. */
#ifndef KERNELS_SCREEN_SCREEN_CUH
#define KERNELS_SCREEN_SCREEN_CUH

#include "kernels/screen/row_fft_screen.cuh"

class gpu_screen : public row_fft_screen {
  public:
    /* The work for each point of a line, beside measuring it on the chip; or infinity. */
    static double cost(const bank_plan &plan, screened_segments of);

    /* The references are the method's, [reference][class][size], once `stream` has made them. */
    gpu_screen(gpu &device, const bank_plan &plan, screened_segments of, const float2 *references,
               cudaStream_t stream, uint32_t count, bool in_bin_groups, bank_shape &shape);

  private:
    struct job_arrays {
        gpu_array<quad> input, period_weights, limits;
        gpu_array<segment_gauge> gauges;
        gpu_array<float> weights;
    };

    void period(uint32_t workspace, cudaStream_t stream, const job_view &view,
                const segment_arrays &segments) const override;

    screen_arrays common{};
    void (*kernel)(job_view, screen_arrays, uint32_t, uint32_t);
    gpu_array<quad> packed;
    gpu_array<float> doubts;
    std::vector<job_arrays> workspaces;
};

#endif
